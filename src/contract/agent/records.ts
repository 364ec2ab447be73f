import {type} from 'arktype';
import {U64} from '../numbers.js';
import {type Infer, lazy} from '../schema.js';
import {Effort, ModelRef, ProfileId} from '../settings.js';
import {commandPayloads} from './commands.js';
import {
  Arguments,
  AssistantMessage,
  Decision,
  errorMatchesFlag,
  Id,
  Message,
  Metadata,
  Note,
  Presentation,
  Timestamp,
  ToolName,
  ToolOutcome,
  Version,
} from './content.js';
import {taggedUnion} from './tagged.js';

export const ToolRequest = lazy(() => type({toolCallId: Id(), toolName: ToolName(), arguments: Arguments()}));

export const recordPayloads = {
  session_created: commandPayloads.create_session,
  message_committed: lazy(() => type({message: Message()})),
  configuration_changed: lazy(() =>
    type({'model?': ModelRef(), 'profileId?': ProfileId(), 'reasoningEffort?': Effort()}).narrow(
      ({model, profileId, reasoningEffort}, context) =>
        (model ?? profileId ?? reasoningEffort) !== undefined || context.mustBe('given at least one setting'),
    ),
  ),
  tool_call_requested: ToolRequest,
  policy_decision_recorded: lazy(() => type({toolCallId: Id(), decision: "'allow' | 'deny' | 'require_approval'"})),
  approval_requested: lazy(() => type({approvalId: Id(), toolCallId: Id(), expiresAt: Timestamp()})),
  approval_resolved: lazy(() => type({approvalId: Id(), decision: Decision()})),
  tool_execution_started: lazy(() =>
    type({
      toolCallId: Id(),
      executionTarget: "'native' | 'mcp' | 'remote'",
      idempotency: "'idempotent' | 'non_idempotent' | 'externally_reconciled'",
    }),
  ),
  tool_execution_finished: lazy(() =>
    ToolOutcome()
      .merge({'presentation?': Presentation()})
      .narrow(
        (outcome, context) =>
          (errorMatchesFlag(outcome) && !(outcome.isError && outcome.presentation)) ||
          context.mustBe('given an error exactly when isError, and a presentation only when not'),
      ),
  ),
  tool_execution_interrupted: lazy(() => type({toolCallId: Id(), reason: Note()})),
  run_interrupted: lazy(() => type({runId: Id(), turnId: Id(), reason: Note()})),
  run_cancelled: lazy(() => type({runId: Id()})),
  branch_created: lazy(() => type({sourceBranchId: Id(), branchId: Id(), fromRecordId: Id()})),
  active_branch_changed: lazy(() => type({branchId: Id()})),
  session_compacted: lazy(() => type({summary: AssistantMessage(), compactedThroughRecordId: Id()})),
  turn_checkpointed: lazy(() =>
    type({runId: Id(), turnId: Id(), nextAction: "'model_request' | 'wait_for_approval' | 'finish_run'"}),
  ),
};

export type RecordType = keyof typeof recordPayloads;
export type RecordPayloads = {[T in RecordType]: Infer<(typeof recordPayloads)[T]>};

/** What records and events both carry. */
export const Stamp = lazy(() =>
  type({
    protocolVersion: Version(),
    sessionId: Id(),
    sequence: U64().as<string>(),
    timestamp: Timestamp(),
    'metadata?': Metadata(),
  }),
);

export const RecordHeader = lazy(() =>
  Stamp().merge({recordId: Id(), 'causationId?': Id(), 'correlationId?': Id(), 'branchId?': Id()}),
);

export type AgentRecord<Types extends RecordType = RecordType> = {
  [T in Types]: Infer<typeof RecordHeader> & {type: T; payload: RecordPayloads[T]};
}[Types];

export const AgentRecord = lazy(() => taggedUnion<AgentRecord>(recordPayloads, RecordHeader));
