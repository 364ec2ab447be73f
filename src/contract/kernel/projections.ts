import {type} from 'arktype';
import {U32, U64} from '../numbers.js';
import {type Infer, lazy} from '../schema.js';
import {commands} from './commands.js';
import {machines} from './machines.js';
import {Timestamp} from './time.js';
import {Actor, I32, OrchestratorCheckpoint, Outcome, stateOf, Verdict} from './values.js';

const Versioned = lazy(() => type({id: 'string', version: U32(), created_at: Timestamp(), updated_at: Timestamp()}));

/** The row of each projection: the fields of the command that made it, and what has happened to it since. */
export const projections = {
  task: lazy(() =>
    Versioned()
      .merge(commands.create_task.fields().omit('task_id'))
      .merge({state: stateOf(machines.task)}),
  ),
  attempt: lazy(() =>
    Versioned()
      .merge(commands.create_attempt.fields().omit('attempt_id'))
      .merge({
        state: stateOf(machines.attempt),
        'exit_code?': I32(),
        'provider_terminal_event?': 'string',
        'result_valid?': 'boolean',
        'evidence_manifest_ref?': 'string',
      }),
  ),
  engine_session: lazy(() =>
    commands.open_engine_session
      .fields()
      .omit('engine_session_id')
      .merge({id: 'string', started_at: Timestamp(), 'ended_at?': Timestamp()}),
  ),
  message: lazy(() =>
    Versioned()
      .merge(commands.send_message.fields().omit('message_id'))
      .merge({
        state: stateOf(machines.message),
        'idempotency_key?': 'string',
        delivery_attempts: U32(),
        'dead_letter_reason?': 'string',
      }),
  ),
  command: lazy(() =>
    Versioned().merge({
      state: stateOf(machines.command),
      kind: 'string',
      'target?': 'string',
      'actor?': Actor(),
      'idempotency_key?': 'string',
      'outcome?': Outcome(),
    }),
  ),
  gate: lazy(() =>
    Versioned()
      .merge(commands.open_gate.fields().omit('gate_id'))
      .merge({verdict: Verdict().or("'pending'"), 'evidence_ref?': 'string'}),
  ),
  authority_grant: lazy(() =>
    commands.grant_authority
      .fields()
      .omit('authority_grant_id')
      .merge({id: 'string', granted_at: Timestamp(), 'revoked_at?': Timestamp(), 'revoke_reason?': 'string'}),
  ),
  receipt: lazy(() =>
    type({
      id: 'string',
      actor: Actor(),
      action: 'string',
      subject_type: 'string',
      subject_id: 'string',
      'from?': 'string',
      'to?': 'string',
      'observed_basis?': 'string',
      ts: Timestamp(),
    }),
  ),
  evidence: lazy(() =>
    commands.record_evidence.fields().omit('evidence_id').merge({id: 'string', created_at: Timestamp()}),
  ),
  attention_item: lazy(() =>
    commands.raise_attention
      .fields()
      .omit('attention_item_id')
      .merge({id: 'string', raised_at: Timestamp(), 'resolved_at?': Timestamp(), 'resolution?': 'string'}),
  ),
  worktree: lazy(() =>
    commands.register_worktree.fields().omit('worktree_id').merge({
      id: 'string',
      dirty: 'boolean',
      unpushed: 'boolean',
      created_at: Timestamp(),
      'released_at?': Timestamp(),
      'disposition?': 'string',
    }),
  ),
  lease: lazy(() =>
    Versioned().merge(commands.acquire_lease.fields().omit('lease_id')).merge({
      state: "'held' | 'released' | 'expired'",
      fence_token: U64(),
      dirty: 'boolean',
      unpushed: 'boolean',
      'heartbeat_at?': Timestamp(),
      'disposition?': 'string',
    }),
  ),
  dispatch_node: lazy(() =>
    Versioned().merge(commands.register_dispatch_node.fields().omit('dispatch_node_id')).merge({state: 'string'}),
  ),
  orchestrator_checkpoint: OrchestratorCheckpoint,
  ingested_record: lazy(() =>
    commands.ingest_record
      .fields()
      .merge({id: 'string', ingested_by: Actor(), event_seq: U64(), ingested_at: Timestamp()}),
  ),
};

export type ProjectionKind = keyof typeof projections;

export const projectionKinds = Object.keys(projections) as ProjectionKind[];

export type Projections = {[Kind in ProjectionKind]: Infer<(typeof projections)[Kind]>};

/** A row as it is read: `{projection_type: 'task', task: {...}}`. */
export type AnyRecord = {projection_type: ProjectionKind} & Partial<Projections>;
