import {type} from 'arktype';
import {U32} from '../numbers.js';
import {type Infer, lazy} from '../schema.js';
import {RunError, Usage} from '../settings.js';
import {
  Cost,
  Count,
  HostedOutcome,
  Id,
  line,
  maxDeltaBytes,
  maxLineBytes,
  maxResources,
  Note,
  Presentation,
  Timestamp,
  ToolName,
  text,
} from './content.js';
import {Stamp, ToolRequest} from './records.js';
import {taggedUnion} from './tagged.js';

export const RunStatus = lazy(() => type("'completed' | 'cancelled' | 'failed' | 'interrupted'"));
export type RunStatus = Infer<typeof RunStatus>;

export const RunEnd = lazy(() => type({status: RunStatus(), 'usage?': Usage(), 'cost?': Cost(), 'error?': RunError()}));

const Lines = lazy(() => line(maxLineBytes).array().atLeastLength(1).atMostLength(maxResources));

export const ApprovalRequest = lazy(() =>
  type({approvalId: Id(), toolCallId: Id(), capabilities: Lines(), resources: Lines(), expiresAt: Timestamp()}),
);

const Retry = lazy(() => type({messageId: Id(), attempt: 'number.integer >= 1', maxRetries: 'number.integer >= 1'}));
const Empty = lazy(() => type({}));

export const eventPayloads = {
  run_started: Empty,
  message_delta: lazy(() =>
    type({
      messageId: Id(),
      contentIndex: U32(),
      delta: {type: "'text_delta' | 'thinking_delta'", text: text(maxDeltaBytes)},
    }),
  ),
  tool_call_requested: ToolRequest,
  approval_requested: ApprovalRequest,
  tool_execution_progress: lazy(() =>
    type({toolCallId: Id(), message: Note(), completedUnits: Count(), 'totalUnits?': Count()}).narrow(
      ({completedUnits, totalUnits = completedUnits}, context) =>
        completedUnits <= totalUnits || context.mustBe('no further than its totalUnits'),
    ),
  ),
  tool_execution_preview: lazy(() => type({toolCallId: Id(), presentation: Presentation()})),
  hosted_tool_started: lazy(() => type({toolCallId: Id(), toolName: ToolName()})),
  hosted_tool_completed: lazy(() =>
    ToolRequest().merge({outcome: HostedOutcome(), sourceCount: '0 <= number.integer <= 64'}),
  ),
  model_retry_scheduled: lazy(() => Retry().merge({delayMs: Count()})),
  model_retry_started: Retry,
  turn_checkpointed: Empty,
  session_compacted: lazy(() => type({summaryMessageId: Id(), compactedThroughMessageId: Id()})),
  session_forked: lazy(() => type({sourceBranchId: Id(), branchId: Id(), fromMessageId: Id()})),
  run_finished: RunEnd,
};

export type EventType = keyof typeof eventPayloads;
export type EventPayloads = {[T in EventType]: Infer<(typeof eventPayloads)[T]>};

/**
 * A `run` event has `runId`; a `turn` event has `turnId` too; an `observation` is a turn event that a reader may skip,
 * and says so in `compatibility`. Where an id is not required it is forbidden.
 */
export const eventScopes = {
  run_started: 'run',
  message_delta: 'observation',
  tool_call_requested: 'turn',
  approval_requested: 'turn',
  tool_execution_progress: 'observation',
  tool_execution_preview: 'observation',
  hosted_tool_started: 'observation',
  hosted_tool_completed: 'observation',
  model_retry_scheduled: 'observation',
  model_retry_started: 'observation',
  turn_checkpointed: 'turn',
  session_compacted: 'session',
  session_forked: 'session',
  run_finished: 'run',
} as const satisfies Record<EventType, string>;

export const EventHeader = lazy(() =>
  Stamp().merge({eventId: Id(), 'runId?': Id(), 'turnId?': Id(), 'compatibility?': "'skippable_observation'"}),
);

export type AgentEvent<Types extends EventType = EventType> = {
  [T in Types]: Infer<typeof EventHeader> & {type: T; payload: EventPayloads[T]};
}[Types];

function keepsScope(event: AgentEvent): boolean {
  const scope = eventScopes[event.type];
  return (
    (event.runId !== undefined) === (scope !== 'session') &&
    (event.turnId !== undefined) === (scope === 'turn' || scope === 'observation') &&
    (event.compatibility !== undefined) === (scope === 'observation')
  );
}

export const AgentEvent = lazy(() =>
  taggedUnion<AgentEvent>(eventPayloads, EventHeader).narrow(
    (event, context) => keepsScope(event) || context.mustBe('given the runId, turnId and compatibility of its type'),
  ),
);
