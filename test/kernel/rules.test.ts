import test from 'ava';
import {startKernel, toRunning, watcher} from './kernel.js';

test.serial('a reference must name another row that exists, in the same project', async t => {
  const kernel = startKernel(t);
  await kernel.attempt('x');
  await kernel.apply('acquire_lease', {lease_id: 'x', mode: 'shared'});
  await kernel.apply('send_message', {message_id: 'x'});
  await kernel.apply('register_dispatch_node', {dispatch_node_id: 'x', kind: 'root'});
  await kernel.apply('create_task', {task_id: 'theirs'}, {project_id: 'other'});
  const references: [string, string, object][] = [
    ['create_attempt', 'task_id', {attempt_id: 'new', engine: 'own'}],
    ['create_attempt', 'worktree_lease_id', {attempt_id: 'new', engine: 'own', task_id: 'theirs'}],
    ['open_engine_session', 'attempt_id', {engine_session_id: 'new', engine: 'own'}],
    ['send_message', 'reply_to', {message_id: 'new'}],
    ['open_gate', 'attempt_id', {gate_id: 'new'}],
    ['register_worktree', 'lease_id', {worktree_id: 'new', repo: 'r', path: 'p', branch: 'b'}],
    ['register_dispatch_node', 'parent_id', {dispatch_node_id: 'new', kind: 'leaf'}],
    ['register_dispatch_node', 'attempt_id', {dispatch_node_id: 'new', kind: 'leaf'}],
  ];

  for (const [type, field, body] of references) {
    const foreign = await kernel.refusal(type, {...body, [field]: 'x'}, {project_id: 'other'});
    t.is(foreign.code, 'validation');
    t.regex(foreign.message, new RegExp(`^${field}: .* belongs to project "default"`));
    t.is(await kernel.outcome(type, {...body, [field]: 'nobody'}, {project_id: 'other'}), 'not_found');
  }
  t.is(await kernel.outcome('send_message', {message_id: 'new', reply_to: 'new'}), 'validation');
  t.is(
    await kernel.outcome('register_dispatch_node', {dispatch_node_id: 'new', parent_id: 'new', kind: 'k'}),
    'validation',
  );
});

test.serial('what has ended takes no new work, but its outcome can still be recorded', async t => {
  const kernel = startKernel(t);
  await kernel.attempt('x', ['canceled']);
  await kernel.move('task', 'x', ['canceled']);

  t.is(await kernel.outcome('create_attempt', {attempt_id: 'y', task_id: 'x', engine: 'own'}), 'validation');
  t.is(
    await kernel.outcome('open_engine_session', {engine_session_id: 'y', attempt_id: 'x', engine: 'own'}),
    'validation',
  );
  t.is(await kernel.outcome('record_attempt_outcome', {attempt_id: 'x', expected_version: 2, exit_code: 1}), 'applied');
});

test.serial('what is closed, released or revoked stays as it was', async t => {
  const kernel = startKernel(t);
  const tree = {repo: 'r', path: 'p', branch: 'b'};
  await kernel.attempt('x');
  await kernel.apply('open_engine_session', {engine_session_id: 'x', attempt_id: 'x', engine: 'own'});
  await kernel.apply('register_worktree', {worktree_id: 'x', ...tree});
  await kernel.grantStop({authority_grant_id: 'x'});
  t.is(await kernel.outcome('register_worktree', {worktree_id: 'y', ...tree}), 'validation');

  for (const [type, body] of [
    ['close_engine_session', {engine_session_id: 'x'}],
    ['release_worktree', {worktree_id: 'x'}],
    ['revoke_authority', {authority_grant_id: 'x'}],
  ] as const) {
    t.deepEqual([await kernel.outcome(type, body), await kernel.outcome(type, body)], ['applied', 'illegal_edge']);
  }
  t.is(await kernel.outcome('update_worktree', {worktree_id: 'x', dirty: true, unpushed: true}), 'illegal_edge');
  t.is(await kernel.outcome('register_worktree', {worktree_id: 'y', ...tree}), 'applied');
});

test.serial('only a liveness producer blocks an attempt, and each flip has its receipt', async t => {
  const kernel = startKernel(t);
  await kernel.attempt('x', toRunning);
  const flip = {attempt_id: 'x', to: 'blocked', expected_version: 4, receipt_id: 'seen'};

  t.is(await kernel.outcome('transition_attempt', flip), 'authority');
  t.is(await kernel.outcome('transition_attempt', {...flip, receipt_id: ''}, watcher), 'authority');
  t.is(await kernel.outcome('transition_attempt', {...flip, to: 'failed'}, watcher), 'validation');
  t.is(await kernel.outcome('transition_attempt', {...flip, expected_version: 1}, watcher), 'stale_version');
  const blocked = await kernel.apply('transition_attempt', flip, watcher);
  const freed = await kernel.apply('transition_attempt', {...flip, to: 'running', expected_version: 5}, watcher);

  const receipt = {...watcher, action: 'state_flip', subject_type: 'attempt', subject_id: 'x'};
  t.deepEqual(await kernel.list('receipt'), [
    {id: 'seen', ...receipt, from: 'running', to: 'blocked', ts: blocked.occurred_at},
    {id: 'seen#2', ...receipt, from: 'blocked', to: 'running', ts: freed.occurred_at},
  ]);
});

test.serial('a body that contradicts itself is refused', async t => {
  const kernel = startKernel(t);
  await kernel.attempt('x');
  await kernel.apply('send_message', {message_id: 'x'});
  await kernel.apply('open_gate', {gate_id: 'x'});

  for (const [type, body] of [
    ['record_round', {attempt_id: 'x', round: 1, findings: {total: 2, auto_fix: 1, ask_user: 0, no_op: 0}}],
    ['transition_message', {message_id: 'x', to: 'delivered', expected_version: 1, dead_letter_reason: 'why'}],
    ['decide_gate', {gate_id: 'x', expected_version: 1, verdict: 'pending'}],
    ['issue_command', {command_id: 'x', kind: 'stop', targets: []}],
    ['create_task', {task_id: 'y', project: 'other'}],
  ] as const) {
    t.is(await kernel.outcome(type, body), 'validation', type);
  }
});

test.serial('one item is open per kind and subject, across projects, until it is resolved', async t => {
  const kernel = startKernel(t);
  const item = {kind: 'stuck', summary: 'look', subject_ref: 'task/x'};
  await kernel.apply('raise_attention', {attention_item_id: 'a', ...item});

  const second = await kernel.refusal('raise_attention', {attention_item_id: 'b', ...item}, {project_id: 'other'});
  t.like(second, {code: 'validation', detail: {attention_item_id: 'a'}});
  t.is(await kernel.outcome('raise_attention', {attention_item_id: 'c', ...item, kind: 'slow'}), 'applied');
  await kernel.apply('resolve_attention', {attention_item_id: 'a'});
  t.is(await kernel.outcome('raise_attention', {attention_item_id: 'b', ...item}), 'applied');
  t.is(await kernel.outcome('resolve_attention', {attention_item_id: 'a'}), 'not_found');
});

test.serial("a checkpoint's seq is compared as a 64-bit number", async t => {
  const kernel = startKernel(t);
  const write = (seq: string) =>
    kernel.outcome('write_orchestrator_checkpoint', {checkpoint: {orchestrator_id: 'o', seq}});

  t.deepEqual(
    await Promise.all(['9', '10', '9', '9007199254740992', '9007199254740993', '9007199254740993'].map(write)),
    ['applied', 'applied', 'stale_version', 'applied', 'applied', 'stale_version'],
  );
});

test.serial('a sealed store serves reads and takes only its activation, once', async t => {
  const kernel = startKernel(t, {flags: ['--sealed']});
  const {daemon} = kernel;
  const activation = {cutover_id: 'go', archive_manifest_sha256: 'a'.repeat(64)};

  t.deepEqual(await daemon.call('kernel/health'), {type: 'health', ready: true, sealed: true});
  t.deepEqual(await daemon.call('kernel/verify_sealed'), {
    type: 'sealed_verification',
    sealed: true,
    genesis_event_id: 'kernel:singleton:1',
    genesis_watermark: '1',
    event_count: '1',
  });
  t.is(await kernel.outcome('create_task', {task_id: 'x'}), 'sealed');
  t.is(await kernel.outcome('activate_kernel', activation, {project_id: 'system'}), 'validation');
  t.is(await kernel.outcome('activate_kernel', activation, {idempotency_key: 'kernel_activated:go'}), 'validation');

  const {events} = await daemon.call('kernel/activate_kernel', activation);

  t.like(events[0], {event_id: 'kernel:singleton:2', event_type: 'kernel_activated', project_id: 'system'});
  t.deepEqual((await daemon.call('kernel/activate_kernel', activation)).events, events);
  t.like(await daemon.refusal('kernel/activate_kernel', {...activation, cutover_id: 'again'}), {
    code: 'already_active',
    detail: {activated_cutover_id: 'go'},
  });
  t.like(await daemon.call('kernel/status'), {sealed: false, watermark: '2', contract_version: 1});
  t.is(await kernel.outcome('create_task', {task_id: 'x'}), 'applied');
});
