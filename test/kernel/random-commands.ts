import fc from 'fast-check';
import {edges, nextStates} from './certifier.js';
import {operator, watcher} from './kernel.js';

const one = fc.constantFrom;
const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, {nil: undefined, freq: 2});
const mostly = <T>(usual: T, rare: fc.Arbitrary<T>) =>
  fc.oneof({weight: 12, arbitrary: fc.constant(usual)}, {weight: 1, arbitrary: rare});

/** Few, so that commands meet. */
const id = fc.integer({min: 1, max: 6}).map(String);
const word = one('a', 'é');
const time = one('2001-01-01T00:00:00Z', '2090-01-01T05:00:00+05:00');
const flag = fc.boolean();
const json = fc.oneof(fc.jsonValue({maxDepth: 2}), fc.constant({text: 'x'.repeat(3000)}));

/** `current` is replaced by the aggregate's version when the command is sent. */
const expected_version = mostly<unknown>('current', fc.nat(3));

/** A number picks an edge out of the state at the time. A name is sent as it is. */
const to = (kind: string) =>
  fc.oneof(fc.nat(), fc.constant(0), one(...Object.keys(edges[kind]).flatMap(state => nextStates(kind, state))));

const bodies: Record<string, Record<string, fc.Arbitrary<unknown>>> = {
  create_task: {task_id: id, title: maybe(word)},
  transition_task: {task_id: id, to: to('task'), expected_version},
  create_attempt: {attempt_id: id, task_id: id, engine: word, worktree_lease_id: maybe(id)},
  transition_attempt: {attempt_id: id, to: to('attempt'), expected_version, receipt_id: maybe(id)},
  update_budget: {attempt_id: id, expected_version, budget: fc.record({max_tokens: maybe(fc.nat())})},
  record_attempt_outcome: {attempt_id: id, expected_version, exit_code: maybe(fc.integer()), result_valid: maybe(flag)},
  record_round: {
    attempt_id: id,
    round: fc.nat(),
    findings: fc.constant({total: 0, auto_fix: 0, ask_user: 0, no_op: 0}),
  },
  record_finding: {attempt_id: id, round: fc.nat(), action: one('no_op'), summary: word},
  open_engine_session: {engine_session_id: id, attempt_id: id, engine: word},
  close_engine_session: {engine_session_id: id},
  send_message: {message_id: id, reply_to: maybe(id), payload: maybe(json), deadline: maybe(time)},
  transition_message: {
    message_id: id,
    to: to('message'),
    expected_version,
    dead_letter_reason: mostly(undefined, word),
  },
  issue_command: {command_id: id, kind: word, targets: fc.array(id, {maxLength: 2})},
  transition_command: {command_id: id, to: to('command'), expected_version},
  record_command_outcome: {command_id: id, expected_version, outcome: one('clean', 'partial')},
  // None falls due, or the sweep would move the log between a refusal and the look at what it left.
  acquire_lease: {lease_id: id, mode: one('exclusive', 'shared'), scope: maybe(word)},
  renew_lease: {lease_id: id, expected_version, expires_at: maybe(one('2090-01-01T00:00:00Z'))},
  release_lease: {lease_id: id, expected_version, disposition: maybe(word)},
  expire_lease: {lease_id: id, expected_version},
  open_gate: {gate_id: id, attempt_id: maybe(id)},
  decide_gate: {gate_id: id, expected_version, verdict: one('pass', 'fail'), evidence_ref: maybe(word)},
  grant_authority: {
    authority_grant_id: id,
    grantee: one(operator),
    action_class: one('stop'),
    scope: maybe(id),
    expires_at: maybe(time),
  },
  revoke_authority: {authority_grant_id: id, reason: maybe(word)},
  raise_attention: {
    attention_item_id: id,
    kind: one('authority', 'a'),
    summary: word,
    subject_ref: maybe(id.map(n => `command/${n}`)),
  },
  resolve_attention: {
    attention_item_id: fc.oneof(
      id,
      id.map(n => `page:stop:command/${n}`),
    ),
  },
  record_evidence: {evidence_id: id, kind: word, ref: word},
  register_worktree: {worktree_id: id, repo: word, path: word, branch: word, lease_id: maybe(id)},
  update_worktree: {worktree_id: id, dirty: flag, unpushed: flag, base_sha: maybe(word)},
  release_worktree: {worktree_id: id},
  register_dispatch_node: {dispatch_node_id: id, parent_id: maybe(id), kind: word},
  transition_dispatch_node: {dispatch_node_id: id, to: word, expected_version},
  write_orchestrator_checkpoint: {checkpoint: fc.record({orchestrator_id: id, seq: fc.nat(99).map(String)})},
  ingest_record: {kind: one('cost'), payload: json},
};

export const randomTypes = Object.keys(bodies);

const body = fc.oneof(
  ...randomTypes.map(type => ({
    weight: type === 'transition_attempt' ? 5 : 1,
    arbitrary: fc.record({type: one(type), ...bodies[type]}),
  })),
);

const command = fc.record({
  body,
  actor: one(operator, operator, watcher.actor),
  project_id: mostly('default', one('other')),
  key: mostly(undefined, id),
});

/** A new command, or a retry of the applied one that the number picks. */
export const randomStep = fc.oneof({weight: 12, arbitrary: command}, {weight: 1, arbitrary: fc.nat()});
