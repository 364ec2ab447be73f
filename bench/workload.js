import {randomUUID} from 'node:crypto';

/** What a harness records of one piece of work, with random ids. Each command needs those before it. */
function* story() {
  const [task_id, attempt_id, lease_id, gate_id, message_id] = Array.from({length: 5}, () => randomUUID());
  yield ['create_task', {task_id, title: 'Fix the flaky checkout test', priority: 2}];
  yield ['transition_task', {task_id, to: 'working', expected_version: 1}];
  yield ['acquire_lease', {lease_id, mode: 'exclusive', scope: 'worktree', path: `/trees/${lease_id}`}];
  yield [
    'create_attempt',
    {attempt_id, task_id, engine: 'codex', worktree_lease_id: lease_id, budget: {max_tokens: 1e5}},
  ];
  for (const [index, to] of ['leased', 'starting', 'running'].entries()) {
    yield ['transition_attempt', {attempt_id, to, expected_version: index + 1}];
  }
  yield ['send_message', {message_id, recipient: 'reviewer', payload: {text: 'Ready for a look', attempt_id}}];
  yield ['transition_message', {message_id, to: 'delivered', expected_version: 1}];
  yield ['open_gate', {gate_id, attempt_id, kind: 'test'}];
  yield ['record_evidence', {evidence_id: randomUUID(), kind: 'log', ref: `file:///logs/${gate_id}`}];
  yield ['decide_gate', {gate_id, verdict: 'pass', expected_version: 1}];
  yield ['record_attempt_outcome', {attempt_id, exit_code: 0, expected_version: 4}];
  yield ['transition_attempt', {attempt_id, to: 'succeeded', expected_version: 5}];
  yield ['release_lease', {lease_id, expected_version: 1}];
  yield ['transition_task', {task_id, to: 'completed', expected_version: 2}];
}

/** Without end. */
export function* mixed() {
  for (;;) for (const [type, params] of story()) yield [`kernel/${type}`, params];
}

/** Sends so many commands, each of `inFlight` callers waiting for its reply before its next. Resolves with the rate. */
export async function load(server, count, inFlight, commands = mixed) {
  let left = count;
  async function caller() {
    for (const [method, params] of commands()) {
      if (left-- <= 0) return;
      await server.call(method, params);
    }
  }
  const start = performance.now();
  await Promise.all(Array.from({length: inFlight}, caller));
  return count / ((performance.now() - start) / 1000);
}
