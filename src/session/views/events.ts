import {protocolVersion} from '../../contract/agent/commands.js';
import {type AgentEvent, type EventPayloads, type EventType, eventScopes} from '../../contract/agent/events.js';
import {asSessionFact, type FilledFact} from '../facts.js';
import {toApprovalRequest} from './approval.js';
import {readCall, toMetadata} from './content.js';

export type EventBody<Types extends EventType = EventType> = {
  [T in Types]: {type: T; payload: EventPayloads[T]; metadata?: Record<string, unknown>};
}[Types];

export interface EventPlace {
  eventId: string;
  sessionId: string;
  runId?: string;
  turnId?: string;
  timestamp: string;
  /** The log's sequence of the event's fact, or of the newest fact before a live event. */
  logged: number | string;
  /** Counts the live events since then. */
  live: number;
}

/** How many live events fit between two sequences of the log. */
export const liveRoom = 2 ** 20;

export function toEnvelope(body: EventBody, place: EventPlace): AgentEvent {
  const scope = eventScopes[body.type];
  return {
    protocolVersion,
    eventId: place.eventId,
    sessionId: place.sessionId,
    runId: scope === 'session' ? undefined : place.runId,
    turnId: scope === 'session' || scope === 'run' ? undefined : place.turnId,
    sequence: String(BigInt(place.logged) * BigInt(liveRoom) + BigInt(place.live)),
    timestamp: place.timestamp,
    compatibility: scope === 'observation' ? 'skippable_observation' : undefined,
    ...body,
  };
}

function bodyOf({event, content}: FilledFact): EventBody | undefined {
  const {event_type: type, payload: fields} = asSessionFact(event);
  switch (type) {
    case 'run_started':
    case 'turn_checkpointed':
      return {type, payload: {}};
    case 'tool_call_requested': {
      const {toolCallId, toolName} = fields;
      const call = readCall(content, toolName);
      return {type, payload: {toolCallId, toolName, arguments: call.arguments}, metadata: toMetadata(call.details)};
    }
    case 'approval_requested': {
      const {details} = readCall(content, fields.toolName);
      return {type, payload: toApprovalRequest(fields, details), metadata: toMetadata(details)};
    }
    case 'session_compacted': {
      const {summaryMessageId, compactedThroughMessageId} = fields;
      return {type, payload: {summaryMessageId, compactedThroughMessageId}};
    }
    case 'branch_created': {
      const {sourceBranchId, branchId} = fields.branch;
      return {type: 'session_forked', payload: {sourceBranchId, branchId, fromMessageId: fields.fromMessageId}};
    }
    case 'run_finished': {
      const {status, usage, cost, error} = fields.result;
      return {type, payload: {status, usage, cost, error}};
    }
    default:
      return undefined;
  }
}

/** Undefined for a fact that announces nothing. */
export function toEvent(fact: FilledFact): AgentEvent | undefined {
  const body = bodyOf(fact);
  if (!body) return undefined;
  const {payload, aggregate_id: sessionId, appended_at: timestamp, global_sequence: logged} = asSessionFact(fact.event);
  const {id: eventId, runId, turnId} = payload;
  return toEnvelope(body, {eventId, sessionId, runId, turnId, timestamp, logged, live: 0});
}
