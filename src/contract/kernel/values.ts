import {type Traversal, type Type, type} from 'arktype';
import {Budget} from '../config.js';
import {U32, U64} from '../numbers.js';
import {type Infer, lazy} from '../schema.js';
import {type Machine, statesOf} from './machines.js';
import {Timestamp} from './time.js';

/** The most that a command's body may take, as compact UTF-8 JSON. */
export const maxBodyBytes = 65_536;

/** An id, a key or a kind. */
export const Name = lazy(() => type('1 <= string <= 1024'));

/** Text outside the body, which the limit on a body's size does not reach. */
export const Label = lazy(() => type('string <= 1024'));

/** Ids of receipts and ingested records join a project and a key with a colon, so one here would make them collide. */
export const ProjectId = lazy(() => type(/^[^:]{1,1024}$/).describe('1 to 1024 characters, with no colon'));

export const I32 = lazy(() => type('-2147483648 <= number.integer <= 2147483647'));

export const Actor = lazy(() => type({'+': 'reject', kind: Name(), 'id?': Label()}));

export const Origin = lazy(() => type({'+': 'reject', system: Label(), 'ref?': Label()}));

export const BlobAddress = lazy(() => type(/^sha256:[0-9a-f]{64}$/).describe('sha256: and 64 lowercase hex digits'));

export const PayloadRef = lazy(() =>
  type({
    '+': 'reject',
    digest: type(/^[^:]+:[0-9a-fA-F]+$/).describe('a scheme, a colon and hex digits'),
    media_type: 'string > 0',
    byte_size: U64(),
    'retention_class?': 'string',
    'evidence_pin?': 'boolean',
  }),
);

/** An array would otherwise pass for an object whose fields are all optional. */
const isNotArray = (value: object, context: Traversal): boolean =>
  !Array.isArray(value) || context.mustBe('an object, not an array');

export const AttemptBudget = lazy(() => Budget().narrow(isNotArray));

export const stateOf = <State extends string>(machine: Machine<State>): Type<State> =>
  type.enumerated(...statesOf(machine)) as Type<State>;

export const Outcome = lazy(() => type("'clean' | 'partial' | 'unknown'"));

export const Verdict = lazy(() => type("'pass' | 'fail' | 'partial'"));

export const IngestionKind = lazy(() =>
  type.enumerated(
    'memory',
    'knowledge',
    'graph_snapshot',
    'eval_verdict',
    'insight',
    'cost',
    'health',
    'session',
    'config',
    'checkpoint',
    'round',
    'finding',
  ),
);

export const FindingSummary = lazy(() =>
  type({'+': 'reject', total: U32(), auto_fix: U32(), ask_user: U32(), no_op: U32()}).narrow(
    (tally, context) =>
      tally.auto_fix + tally.ask_user + tally.no_op === tally.total ||
      context.reject({message: 'must be the sum of auto_fix, ask_user and no_op', relativePath: ['total']}),
  ),
);

export const OrchestratorCheckpoint = lazy(() =>
  type({
    '+': 'reject',
    orchestrator_id: Name(),
    seq: U64(),
    'native_session_ref?': 'string',
    'active_goal?': 'string',
    'active_step_ref?': 'string',
    'latest_command_ref?': 'string',
    'open_attempts?': type({
      '+': 'reject',
      attempt_id: 'string',
      task_id: 'string',
      state: 'string',
      engine: 'string',
      'worktree_lease_id?': 'string',
    }).array(),
    'leases?': type({
      '+': 'reject',
      lease_id: 'string',
      'scope?': 'string',
      'holder?': 'string',
      'expires_at?': Timestamp(),
    }).array(),
    'pending_approvals?': type({
      '+': 'reject',
      kind: 'string',
      question: 'string',
      'subject_ref?': 'string',
      raised_at: Timestamp(),
    }).array(),
    'budget_cursor?': type({
      '+': 'reject',
      'spent_tokens?': U32(),
      'spent_tool_calls?': U32(),
      'spent_cost_micros?': U64(),
      'window_started_at?': Timestamp(),
    }).narrow(isNotArray),
  }),
);
export type OrchestratorCheckpoint = Infer<typeof OrchestratorCheckpoint>;
