import test from 'ava';
import {commandTypes} from '../../src/contract/kernel/commands.js';
import {operator, startKernel} from './kernel.js';

const past = '2001-01-01T00:00:00.000Z';
const later = {sent: '2099-01-01T02:00:00+02:00', read: '2099-01-01T00:00:00.000Z'};
const checkpoint = {orchestrator_id: 'x', seq: '9', leases: [{lease_id: 'nowhere', expires_at: later.sent}]};
const payload_ref = {digest: 'blake3:ab', media_type: 'text/plain', byte_size: '2'};

/**
 * One of each command, in an order that works, all on the id `x`. Each has its event type, its body, and what it changes
 * in its row besides copying a creation's fields. `now` stands for the event's `appended_at`.
 */
const script: [type: string, event: string, body: Record<string, unknown>, change: object][] = [
  ['create_task', 'task_created', {task_id: 'x', title: '', priority: -1, project: 'default'}, {state: 'submitted'}],
  ['transition_task', 'task_transitioned', {task_id: 'x', to: 'working', expected_version: 1}, {state: 'working'}],
  [
    'acquire_lease',
    'lease_acquired',
    {lease_id: 'x', mode: 'exclusive', scope: 'db'},
    {state: 'held', fence_token: '5', dirty: false, unpushed: false},
  ],
  [
    'renew_lease',
    'lease_renewed',
    {lease_id: 'x', expected_version: 1, expires_at: later.sent},
    {expires_at: later.read, heartbeat_at: 'now'},
  ],
  [
    'create_attempt',
    'attempt_created',
    {attempt_id: 'x', task_id: 'x', engine: 'own', worktree_lease_id: 'x', budget: {max_tokens: 0}},
    {state: 'queued'},
  ],
  [
    'transition_attempt',
    'attempt_transitioned',
    {attempt_id: 'x', to: 'leased', expected_version: 1},
    {state: 'leased'},
  ],
  ['update_budget', 'budget_updated', {attempt_id: 'x', expected_version: 2, budget: {}}, {budget: {}}],
  [
    'record_attempt_outcome',
    'attempt_outcome_recorded',
    {attempt_id: 'x', expected_version: 3, exit_code: 0, result_valid: false},
    {exit_code: 0, result_valid: false},
  ],
  [
    'record_round',
    'round_recorded',
    {attempt_id: 'x', round: 0, findings: {total: 1, auto_fix: 0, ask_user: 0, no_op: 1}},
    {},
  ],
  ['record_finding', 'finding_recorded', {attempt_id: 'x', round: 0, action: 'no_op', summary: 'typo'}, {}],
  [
    'open_engine_session',
    'engine_session_opened',
    {engine_session_id: 'x', attempt_id: 'x', engine: 'own'},
    {started_at: 'now'},
  ],
  ['close_engine_session', 'engine_session_closed', {engine_session_id: 'x'}, {ended_at: 'now'}],
  [
    'send_message',
    'message_sent',
    {message_id: 'x', payload: {gap: null, text: 'é'.repeat(2000)}, deadline: later.sent},
    {state: 'accepted', delivery_attempts: 0, idempotency_key: 'send_message', deadline: later.read},
  ],
  [
    'transition_message',
    'message_transitioned',
    {message_id: 'x', to: 'dead_letter', expected_version: 1, dead_letter_reason: 'gone'},
    {state: 'dead_letter', dead_letter_reason: 'gone'},
  ],
  [
    'grant_authority',
    'authority_granted',
    {authority_grant_id: 'x', grantee: operator, action_class: 'stop', expires_at: later.sent},
    {granted_at: 'now', expires_at: later.read},
  ],
  [
    'issue_command',
    'command_issued',
    {command_id: 'x', kind: 'pause', targets: ['x', 'y'], actor: {kind: 'planner'}},
    {state: 'issued', target: 'x', targets: undefined, idempotency_key: 'issue_command'},
  ],
  [
    'transition_command',
    'command_transitioned',
    {command_id: 'x', to: 'targeted', expected_version: 1},
    {state: 'targeted'},
  ],
  [
    'transition_command',
    'command_transitioned',
    {command_id: 'x', to: 'signaled', expected_version: 2},
    {state: 'signaled'},
  ],
  [
    'record_command_outcome',
    'command_outcome_recorded',
    {command_id: 'x', expected_version: 3, outcome: 'partial'},
    {state: 'verification_complete', outcome: 'partial'},
  ],
  [
    'revoke_authority',
    'authority_revoked',
    {authority_grant_id: 'x', reason: 'done'},
    {revoked_at: 'now', revoke_reason: 'done'},
  ],
  ['open_gate', 'gate_opened', {gate_id: 'x', attempt_id: 'x'}, {verdict: 'pending'}],
  [
    'decide_gate',
    'gate_decided',
    {gate_id: 'x', expected_version: 1, verdict: 'fail', evidence_ref: 'log'},
    {verdict: 'fail', evidence_ref: 'log'},
  ],
  ['decide_gate', 'gate_decided', {gate_id: 'x', expected_version: 2, verdict: 'pass'}, {verdict: 'pass'}],
  ['raise_attention', 'attention_raised', {attention_item_id: 'x', kind: 'stuck', summary: 'look'}, {raised_at: 'now'}],
  [
    'resolve_attention',
    'attention_resolved',
    {attention_item_id: 'x', resolution: 'ok'},
    {resolved_at: 'now', resolution: 'ok'},
  ],
  [
    'record_evidence',
    'evidence_recorded',
    {evidence_id: 'x', kind: 'log', ref: 'r', byte_size: '0'},
    {created_at: 'now'},
  ],
  [
    'register_worktree',
    'worktree_registered',
    {worktree_id: 'x', repo: 'r', path: 'p', branch: 'b', base_sha: 'abc', lease_id: 'x'},
    {dirty: false, unpushed: false, created_at: 'now'},
  ],
  ['update_worktree', 'worktree_updated', {worktree_id: 'x', dirty: true, unpushed: false}, {dirty: true}],
  [
    'release_worktree',
    'worktree_released',
    {worktree_id: 'x', disposition: 'kept'},
    {released_at: 'now', disposition: 'kept'},
  ],
  [
    'release_lease',
    'lease_released',
    {lease_id: 'x', expected_version: 2, disposition: ''},
    {state: 'released', disposition: ''},
  ],
  ['register_dispatch_node', 'dispatch_node_registered', {dispatch_node_id: 'x', kind: 'root'}, {state: 'registered'}],
  [
    'transition_dispatch_node',
    'dispatch_node_transitioned',
    {dispatch_node_id: 'x', to: 'any', expected_version: 1},
    {state: 'any'},
  ],
  [
    'write_orchestrator_checkpoint',
    'orchestrator_checkpoint_written',
    {checkpoint},
    {...checkpoint, id: undefined, checkpoint: undefined},
  ],
  [
    'ingest_record',
    'record_ingested',
    {kind: 'memory', payload: null, payload_ref},
    {ingested_by: operator, event_seq: '37', ingested_at: 'now'},
  ],
  [
    'acquire_lease',
    'lease_acquired',
    {lease_id: 'y', mode: 'shared'},
    {state: 'held', fence_token: '38', dirty: false, unpushed: false},
  ],
  ['expire_lease', 'lease_expired', {lease_id: 'y', expected_version: 1}, {state: 'expired'}],
];

const versioned = new Set(['task', 'attempt', 'message', 'command', 'gate', 'lease', 'dispatch_node']);

function rowAfter(before: object | undefined, event: any, change: object): object {
  const {aggregate_type: kind, aggregate_id: id, aggregate_version: version, appended_at: now} = event;
  const {type, [`${kind}_id`]: _, ...fields} = event.payload;
  const stamps = versioned.has(kind) && {version, updated_at: now, ...(!before && {created_at: now})};
  return JSON.parse(
    JSON.stringify({...(before ?? {id, ...fields}), ...stamps, ...change}).replaceAll('"now"', `"${now}"`),
  );
}

test('each command appends its event and changes exactly its part of the row, which a restart keeps', async t => {
  const kernel = startKernel(t);
  const rows = new Map<string, object>();
  await kernel.daemon.call('initialize', {actor: operator});

  for (const [type, event_type, body, change] of script) {
    const envelope = {
      issued_at: past,
      ...(!('expected_version' in body) && type !== 'acquire_lease' && {idempotency_key: type}),
    };
    const {events, watermark} = await kernel.daemon.call(`kernel/${type}`, {...body, envelope});
    const [{aggregate_type: kind, aggregate_id: id}] = events;
    t.like(events[0], {event_type, occurred_at: past, actor: operator, global_sequence: watermark});
    t.deepEqual(events[0].payload, {type, ...body});
    rows.set(`${kind} ${id}`, rowAfter(rows.get(`${kind} ${id}`), events[0], change));
    t.deepEqual(await kernel.get(kind, id), rows.get(`${kind} ${id}`), type);
  }

  kernel.daemon = await kernel.daemon.restart('SIGKILL');
  for (const [address, row] of rows) t.deepEqual(await kernel.get(...(address.split(' ') as [string, string])), row);
  t.deepEqual(
    commandTypes.filter(name => !script.some(([type]) => type === name)),
    ['activate_kernel'],
  );
});

test('each command refuses an unknown field, a missing row, a stale version, a used id and another project', async t => {
  const kernel = startKernel(t);

  for (const [type, , body] of script) {
    const mark = await kernel.watermark();
    t.like(await kernel.refusal(type, {...body, colour: null}), {
      code: 'validation',
      message: 'colour must be removed',
    });
    const [idField] = Object.keys(body);
    if ('expected_version' in body)
      t.is(await kernel.outcome(type, {...body, expected_version: 99}), 'stale_version', type);
    t.is(await kernel.outcome(type, body, {expected_version: 99}), 'stale_version', type);
    t.is(await kernel.watermark(), mark);

    const {aggregate_version} = await kernel.apply(type, body);

    if (!idField.endsWith('_id')) continue;
    t.is(await kernel.outcome(type, body, {project_id: 'other'}), 'validation', type);
    t.is(await kernel.outcome(type, {...body, [idField]: ''}), 'validation', type);
    if (aggregate_version > 1) t.is(await kernel.outcome(type, {...body, [idField]: 'nobody'}), 'not_found', type);
    else t.like(await kernel.refusal(type, body), {code: 'stale_version', detail: {actual: 1, expected: 0}}, type);
  }
});
