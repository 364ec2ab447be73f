// Commands about work and how it went.
import {type} from 'arktype';
import {U32} from '../numbers.js';
import {command} from './command.js';
import {machines} from './machines.js';
import {AttemptBudget, FindingSummary, I32, Name, stateOf, Verdict} from './values.js';

export const workCommands = {
  create_task: command(
    'task',
    'task_created',
    "Creates a task in state `submitted`. `project`, if given, must be the envelope's.",
    () =>
      type({
        task_id: Name(),
        'kind?': Name(),
        'title?': 'string',
        'spec_ref?': 'string',
        'project?': 'string',
        'priority?': I32(),
        'tracker_ref?': 'string',
      }),
  ),
  transition_task: command('task', 'task_transitioned', 'Moves a task along an edge of its state machine.', () =>
    type({task_id: Name(), to: stateOf(machines.task), expected_version: U32()}),
  ),
  create_attempt: command(
    'attempt',
    'attempt_created',
    'Creates an attempt in state `queued`, under a task that has not ended.',
    () =>
      type({
        attempt_id: Name(),
        task_id: 'string',
        engine: 'string',
        'capability?': 'string',
        'role?': 'string',
        'model_lane?': 'string',
        'permission_profile?': 'string',
        'worktree_lease_id?': 'string',
        'base_sha?': 'string',
        'budget?': AttemptBudget(),
      }),
  ),
  transition_attempt: command(
    'attempt',
    'attempt_transitioned',
    'Moves an attempt along an edge of its state machine. Between `running` and `blocked` it takes an actor of kind `liveness_producer` and a `receipt_id`, and writes that receipt.',
    () => type({attempt_id: Name(), to: stateOf(machines.attempt), expected_version: U32(), 'receipt_id?': 'string'}),
  ),
  update_budget: command('attempt', 'budget_updated', "Replaces an attempt's whole budget.", () =>
    type({attempt_id: Name(), expected_version: U32(), budget: AttemptBudget()}),
  ),
  record_attempt_outcome: command(
    'attempt',
    'attempt_outcome_recorded',
    'Records how an attempt went, without changing its state. A field left out keeps its value.',
    () =>
      type({
        attempt_id: Name(),
        expected_version: U32(),
        'exit_code?': I32(),
        'provider_terminal_event?': 'string',
        'result_valid?': 'boolean',
        'evidence_manifest_ref?': 'string',
      }),
  ),
  record_round: command(
    'attempt',
    'round_recorded',
    "Logs the tally of a review round. Only the attempt's version changes; read the tally from its events.",
    () => type({attempt_id: Name(), round: U32(), findings: FindingSummary()}),
  ),
  record_finding: command(
    'attempt',
    'finding_recorded',
    "Logs one finding of a review round. Only the attempt's version changes; read the finding from its events.",
    () =>
      type({
        attempt_id: Name(),
        round: U32(),
        action: "'auto_fix' | 'ask_user' | 'no_op'",
        summary: 'string',
        'subject_ref?': 'string',
      }),
  ),
  open_engine_session: command(
    'engine_session',
    'engine_session_opened',
    'Records that an engine began work on an attempt that has not ended.',
    () => type({engine_session_id: Name(), attempt_id: 'string', engine: 'string', 'provider_session_ref?': 'string'}),
  ),
  close_engine_session: command('engine_session', 'engine_session_closed', 'Ends an open engine session.', () =>
    type({engine_session_id: Name()}),
  ),
  open_gate: command('gate', 'gate_opened', 'Opens a check, with the verdict `pending`.', () =>
    type({gate_id: Name(), 'attempt_id?': 'string', 'phase_ref?': 'string', 'kind?': Name()}),
  ),
  decide_gate: command(
    'gate',
    'gate_decided',
    "Sets a gate's verdict. It may be decided again, but never back to `pending`.",
    () => type({gate_id: Name(), expected_version: U32(), verdict: Verdict(), 'evidence_ref?': 'string'}),
  ),
  register_dispatch_node: command(
    'dispatch_node',
    'dispatch_node_registered',
    'Adds a node, in state `registered`, to the tree of who dispatched whom.',
    () =>
      type({
        dispatch_node_id: Name(),
        'parent_id?': 'string',
        'attempt_id?': 'string',
        kind: Name(),
        'label?': 'string',
      }),
  ),
  transition_dispatch_node: command(
    'dispatch_node',
    'dispatch_node_transitioned',
    "Sets a dispatch node's state, which is any label.",
    () => type({dispatch_node_id: Name(), to: 'string', expected_version: U32()}),
  ),
};
