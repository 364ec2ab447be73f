// What the log holds of a session. A fact with a `record` number is also one of the agent contract's records.
import type {Block, DecisionType, Metadata, ToolFailure} from '../contract/agent/content.js';
import type {RecordPayloads} from '../contract/agent/records.js';
import type {FileDiff, ToolDetails} from '../contract/agent/state.js';
import type {ApprovalMode} from '../contract/config.js';
import type {LoggedEvent} from '../contract/log.js';
import type {RunError} from '../contract/settings.js';
import type {
  Branch,
  Compaction,
  Configuration,
  Grant,
  Native,
  Overrides,
  Pending,
  Queued,
  RunResult,
  Spend,
  StopOrder,
} from './rows.js';

/** A message without its blocks, which are content. */
export type MessageHead = {id: string; timestamp: string} & (
  | {type: 'user'}
  | {type: 'assistant'; stopReason: string}
  | {type: 'tool_result'; toolCallId: string; toolName: string; isError: boolean; error?: ToolFailure}
);

/** The blob of a message, a summary or a tool's result. A result and its message share one unless it has diffs. */
export interface BlocksContent {
  content: Block[];
  diffs?: FileDiff[];
}

/** The blob of a tool call or an approval. */
export interface CallContent {
  arguments: Record<string, unknown>;
  details: ToolDetails;
}

interface HasContent {
  content: string;
}

export interface RecordFacts {
  session_created: {
    cwd: string;
    title?: string;
    taskId: string;
    metadata?: Metadata;
    config: Configuration;
    overrides: Overrides;
  };
  configuration_changed: {
    changed: RecordPayloads['configuration_changed'];
    config: Configuration;
    overrides?: Overrides;
  };
  /** `answers`: it has text. `declares` keeps a tool call on the branch once the content is gone. */
  message_committed: HasContent & {
    message: MessageHead;
    answers?: 'anew' | 'further';
    declares?: {toolCallId: string; toolName: string};
  };
  tool_call_requested: HasContent & {toolCallId: string; toolName: string};
  /** A call with no `approvalId` was made without asking. `content` is the call as it was asked, which may say more. */
  policy_decision_recorded: RecordPayloads['policy_decision_recorded'] & Partial<HasContent> & {approvalId?: string};
  approval_requested: Pending;
  approval_resolved: {approvalId: string; decision: DecisionType; reason: string; grant?: Grant; unasked?: true};
  tool_execution_started: {toolCallId: string};
  tool_execution_finished: HasContent & {toolCallId: string; isError: boolean; error?: ToolFailure};
  tool_execution_interrupted: {toolCallId: string; reason: string};
  run_interrupted: {reason: string};
  run_cancelled: object;
  branch_created: {branch: Branch & {sourceBranchId: string}; fromMessageId: string};
  active_branch_changed: object;
  /** `opaque`: the engine kept its summary to itself, so the text is a placeholder. */
  session_compacted: HasContent & Compaction & {compactedThroughRecordId: string; native?: Native; opaque?: true};
  turn_checkpointed: Pick<RecordPayloads['turn_checkpointed'], 'nextAction'> & {nextTurnId?: string};
}

export interface OwnFacts {
  session_renamed: {title?: string};
  task_replaced: {taskId: string};
  command_answered: {commandId: string; digest: string; result: unknown};
  message_queued: {queued: Queued};
  messages_dropped: {messageIds: string[]};
  run_started: {runId: string; turnId: string; attemptId: string; owner: string; approvals: ApprovalMode};
  context_seeded: object;
  context_kept: {native: Native};
  plan_changed: HasContent;
  run_progressed: {spent: Spend; context?: {used: number; size: number}};
  stop_requested: {stop: RunError; order?: StopOrder};
  run_finished: {result: RunResult; spent: Spend; diffRef?: string};
}

export type Facts = RecordFacts & OwnFacts;

/** What every fact's payload has besides its own fields. */
export interface FactHead {
  id: string;
  record?: number;
  /** On records: the active branch, or the one that a branch record names. */
  branchId?: string;
  runId?: string;
  turnId?: string;
}

export type SessionFact<Types extends keyof Facts = keyof Facts> = {
  [T in Types]: LoggedEvent<Facts[T] & FactHead> & {event_type: T};
}[Types];

/** A fact with the text of its blob, unless that was pruned. */
export interface FilledFact {
  event: LoggedEvent;
  content?: string;
}

export const asSessionFact = (event: LoggedEvent): SessionFact => event as SessionFact;
