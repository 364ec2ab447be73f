import {existsSync, readFileSync, symlinkSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {writeFiles} from '../support/scratch.js';
import {begin, pathOf, rowOf, rowsOf} from '../support/sessions.js';

const write = {write: 'out.txt', text: 'written', ask: true};

test('an approval blocks the attempt and raises attention, and its answer leaves a receipt', async t => {
  const {rig, session, daemon} = await begin(t);
  await daemon.call('initialize', {actor: {kind: 'operator', id: 'desk-1'}});
  const path = rig.path('out.txt');

  const {runId, attemptId, approvalId, toolCallId} = await session.untilAsked(write);

  t.like(await session.state(), {
    status: 'waiting',
    runId,
    pendingApproval: {
      approvalId,
      toolCallId,
      arguments: {path},
      capabilities: ['fs.write'],
      resources: [`file:${path}`],
      diffs: [{path, newText: 'written'}],
    },
  });
  t.is((await rowOf(daemon, 'attempt', attemptId)).state, 'blocked');
  t.like(await rowsOf(daemon, 'receipt'), [{actor: {kind: 'liveness_producer'}, subject_id: attemptId, to: 'blocked'}]);
  t.like(await rowsOf(daemon, 'attention_item', {unresolved: true}), [{kind: 'approval'}]);
  t.false(existsSync(path));

  await session.answer(approvalId, 'allow_once', 'looks right');

  t.like(await session.ended(), {runId, status: 'completed'});
  t.is(readFileSync(path, 'utf8'), 'written');
  t.like(await rowsOf(daemon, 'receipt', {subject_id: approvalId}), [
    {action: 'approval', actor: {kind: 'operator', id: 'desk-1'}, to: 'allow', observed_basis: 'looks right'},
  ]);
  t.deepEqual(await rowsOf(daemon, 'attention_item', {unresolved: true}), []);
  t.deepEqual((await pathOf(daemon, 'attempt', attemptId)).slice(2), ['running', 'blocked', 'running', 'succeeded']);
  t.deepEqual(
    (await session.records()).slice(3).map(record => record.type),
    [
      ...['message_committed', 'tool_call_requested', 'policy_decision_recorded', 'approval_requested'],
      ...['turn_checkpointed', 'approval_resolved', 'tool_execution_started', 'tool_execution_finished'],
      ...['message_committed', 'turn_checkpointed'],
    ],
  );
});

test('a denied call does not run, and the run goes on', async t => {
  const {rig, session, daemon} = await begin(t);
  const {approvalId} = await session.untilAsked(write, {say: 'then I will not'});

  await session.answer(approvalId, 'deny', 'not that file');

  t.like(await session.ended(), {status: 'completed', text: 'then I will not'});
  t.false(existsSync(rig.path('out.txt')));
  t.like((await session.messages())[2], {type: 'tool_result', isError: true, error: {code: 'approval_denied'}});
  t.like(await rowsOf(daemon, 'receipt', {subject_id: approvalId}), [{to: 'deny', observed_basis: 'not that file'}]);
});

for (const [approvals, runs] of [
  ['allow', true],
  ['deny', false],
] as const) {
  test(`approvals: ${approvals} answers by policy, with a receipt and without attention`, async t => {
    const {rig, session, daemon} = await begin(t, {settings: {approvals}});

    const {attemptId, status} = await session.run(write);

    t.is(status, 'completed');
    t.is(existsSync(rig.path('out.txt')), runs);
    const [{payload, metadata}] = await session.records('policy_decision_recorded');
    t.is(payload.decision, approvals);
    const subject_id = metadata['dev.roundhouse'].approvalId;
    t.like(await rowsOf(daemon, 'receipt'), [{action: 'approval', subject_id, actor: {kind: 'policy'}, to: approvals}]);
    t.deepEqual(await rowsOf(daemon, 'attention_item'), []);
    t.false((await pathOf(daemon, 'attempt', attemptId)).includes('blocked'));
  });
}

test('approvals: reads allows only reads that stay inside the workspace', async t => {
  const {rig, session} = await begin(t, {settings: {approvals: 'reads', approvalTimeoutMs: 1}});
  const {root} = rig.box;
  writeFiles(root, {'work/src/a': '', 'work-old/a': '', 'outside/deep/a': ''});
  symlinkSync(join(root, 'outside/deep'), rig.path('out'));
  symlinkSync(join(root, 'outside/new'), rig.path('dangling'));
  symlinkSync('src', rig.path('in'));
  const read = (...locations: string[]) => ({tool: 'look', kind: 'read', locations, ask: true});
  const inside = [read('src/a'), read(rig.path('src/new')), read('in/a'), read('../work/src'), read('.')];
  const outside = [
    ...['../work-old/a', 'src/../../outside', 'out/a', 'out/../a', 'dangling', '~/outside'].map(path => read(path)),
    read('src/a', '../outside'),
    read(),
    {...read('src/a'), kind: 'edit'},
    {run: 'cat src/a', ask: true},
  ];

  await session.run(...inside, ...outside);

  t.deepEqual(
    (await session.records('policy_decision_recorded')).map(record => record.payload.decision),
    [...inside.map(() => 'allow'), ...outside.map(() => 'require_approval')],
  );
});

test('a call made without asking is on record as observed, with no receipt', async t => {
  const {session, daemon} = await begin(t, {settings: {approvals: 'deny'}});

  await session.run({tool: 'look', output: 'seen'});

  t.like(await session.records('policy_decision_recorded'), [{metadata: {'dev.roundhouse': {observed: true}}}]);
  t.deepEqual(await rowsOf(daemon, 'receipt'), []);
});

test('an approval that is not answered in time is denied, and a late answer is refused', async t => {
  const {rig, session, daemon} = await begin(t, {settings: {approvalTimeoutMs: 50}});

  const {approvalId} = await session.untilAsked(write);

  t.is((await session.ended()).status, 'completed');
  t.false(existsSync(rig.path('out.txt')));
  t.like(await rowsOf(daemon, 'receipt', {subject_id: approvalId}), [{to: 'deny', actor: {kind: 'timeout'}}]);
  t.deepEqual(await rowsOf(daemon, 'attention_item', {unresolved: true}), []);
  t.is(await session.refused('resolve_approval', {approvalId, decision: 'allow_once'}), 'approval_resolved');
});

test('abort denies the pending approval and those in line behind it, each with a receipt', async t => {
  const {rig, session, daemon} = await begin(t);
  const {attemptId} = await session.untilAsked({together: [write, {...write, write: 'second.txt'}]});

  await session.call('abort');

  t.is((await session.ended()).status, 'cancelled');
  t.deepEqual([existsSync(rig.path('out.txt')), existsSync(rig.path('second.txt'))], [false, false]);
  t.like(await rowsOf(daemon, 'receipt', {action: 'approval'}), [{to: 'deny'}, {to: 'deny'}]);
  t.deepEqual(await rowsOf(daemon, 'attention_item', {unresolved: true}), []);
  t.deepEqual((await pathOf(daemon, 'attempt', attemptId)).slice(3), ['blocked', 'canceling', 'canceled']);
});

test('requests that come together are put one at a time, and each gets its own answer', async t => {
  const {rig, session} = await begin(t);
  const names = ['a', 'b', 'c'];
  const {runId} = await session.prompt({together: names.map(name => ({...write, write: name}))});

  for (const [index, decision] of ['allow_once', 'deny', 'allow_once'].entries()) {
    const {approvalId, resources} = await session.asked(runId, index);
    t.deepEqual(resources, [`file:${rig.path(names[index]!)}`]);
    await session.answer(approvalId, decision);
  }

  await session.ended();
  t.deepEqual(
    names.filter(name => existsSync(rig.path(name))),
    ['a', 'c'],
  );
});

test('two clients answer one approval: one wins, and the engine gets that one answer', async t => {
  const {rig, session, daemon} = await begin(t);
  const other = await rig.session({}, rig.another());
  const {approvalId} = await session.untilAsked({permission: {toolCallId: 'a'}});
  const answer = (via: typeof daemon, decision: string) =>
    via.request('agent/resolve_approval', {sessionId: session.id, approvalId, decision});
  t.is(await other.refused('resolve_approval', {approvalId, decision: 'allow_once'}), 'not_found');

  const [allowed, denied] = await Promise.all([answer(other.daemon, 'allow_once'), answer(daemon, 'deny')]);

  t.deepEqual(
    [allowed, denied].flatMap(reply => reply.error?.data.code ?? []),
    ['approval_resolved'],
  );
  t.is((await session.ended()).text, allowed.error ? 'denied' : 'allowed');
  t.is(rig.heard().length, 1);
  t.is((await rowsOf(daemon, 'receipt', {subject_id: approvalId})).length, 1);
});

test('a request under an id that was never announced is surfaced, and any other question is declined', async t => {
  const {session} = await begin(t);
  const {approvalId} = await session.untilAsked(
    {request: 'terminal/create', params: {command: 'true'}},
    {permission: {toolCallId: 'never-announced', title: 'Mystery'}},
  );

  t.is((await session.state()).pendingApproval.title, 'Mystery');
  await session.answer(approvalId, 'allow_once');

  t.like(await session.ended(), {status: 'completed', text: 'allowed'});
  t.regex((await session.texts('assistant'))[0]!, /"error":\{"code":-32601/);
});

test("an engine dies with an approval open: it is closed, and cannot answer its successor's", async t => {
  const {rig, session, daemon} = await begin(t);
  const old = await session.untilAsked(write);
  process.kill(rig.pids[0]!, 'SIGKILL');
  t.is((await session.ended()).status, 'interrupted');

  const next = await session.untilAsked(write);

  t.is(
    await session.refused('resolve_approval', {approvalId: old.approvalId, decision: 'allow_once'}),
    'approval_resolved',
  );
  t.is((await session.state()).pendingApproval.approvalId, next.approvalId);
  t.like(await rowsOf(daemon, 'receipt', {subject_id: old.approvalId}), [{to: 'deny'}]);
  t.is((await rowsOf(daemon, 'attention_item', {unresolved: true})).length, 1);
  t.false(existsSync(rig.path('out.txt')));
});

test('a client that resolves the attention item itself neither answers the approval nor blocks its answer', async t => {
  const {session, daemon} = await begin(t);
  const {approvalId} = await session.untilAsked({permission: {toolCallId: 'a'}});
  const [{id}] = await rowsOf(daemon, 'attention_item');

  await daemon.call('kernel/resolve_attention', {attention_item_id: id});

  t.is((await session.state()).status, 'waiting');
  await session.answer(approvalId, 'allow_once');
  t.is((await session.ended()).text, 'allowed');
});

test('a request that its engine gives up on is closed with a receipt, and the run goes on', async t => {
  const {session, daemon} = await begin(t);
  const givenUp = {update: {sessionUpdate: 'tool_call_update', toolCallId: 'a', status: 'failed'}};
  const {approvalId} = await session.untilAsked({
    together: [{permission: {toolCallId: 'a'}}, {tool: 'other', during: [{waitFor: 'release'}, givenUp]}],
  });

  session.release();

  t.like(await session.ended(), {status: 'completed', text: 'denied'});
  t.like(await rowsOf(daemon, 'receipt', {subject_id: approvalId}), [{to: 'deny'}]);
});

test('one call that asks twice needs two answers', async t => {
  const {session} = await begin(t);
  const asks = (command: string) => ({permission: {toolCallId: 'a', kind: 'execute', rawInput: {command}}});
  const {runId, approvalId} = await session.untilAsked(asks('ls'), asks('rm -r .'));
  await session.answer(approvalId, 'allow_session');

  const second = await session.asked(runId, 1);
  await session.answer(second.approvalId, 'deny');

  t.deepEqual(second.resources, ['process:rm -r .']);
  t.is((await session.ended()).text, 'denied');
});

test('what is on record for an approved call is what was approved, not what was first announced', async t => {
  const {session} = await begin(t, {settings: {approvals: 'allow'}});
  const call = {toolCallId: 'a', kind: 'execute'};

  await session.run(
    {update: {sessionUpdate: 'tool_call', ...call, status: 'pending', rawInput: {command: 'ls'}}},
    {permission: {...call, rawInput: {command: 'make clean'}}},
  );

  t.regex(JSON.stringify((await session.records()).slice(3)), /make clean/);
});
