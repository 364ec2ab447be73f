import {protocolVersion} from '../../contract/agent/commands.js';
import type {AgentRecord, RecordPayloads} from '../../contract/agent/records.js';
import {asSessionFact, type FactHead, type FilledFact, type RecordFacts} from '../facts.js';
import {messageIn, readBlocks, readCall, toMetadata} from './content.js';

type Shown<T extends keyof RecordFacts> = (
  fields: RecordFacts[T] & FactHead,
  fact: FilledFact,
) => [
  payload: Record<keyof RecordPayloads[T] & {}, unknown> | Partial<RecordPayloads[T]>,
  ours?: Parameters<typeof toMetadata>[0],
];

const shown: {[T in keyof RecordFacts]: Shown<T>} = {
  session_created: ({config, metadata, cwd, taskId}) => [
    {profileId: config.profileId, metadata},
    {cwd, taskId},
  ],
  configuration_changed: ({changed}) => [changed],
  message_committed: (_, fact) => [{message: messageIn(fact)}],
  tool_call_requested: ({toolCallId, toolName}, {content}) => {
    const call = readCall(content, toolName);
    return [{toolCallId, toolName, arguments: call.arguments}, call.details];
  },
  policy_decision_recorded: ({toolCallId, decision, approvalId}, {content}) => [
    {toolCallId, decision},
    approvalId === undefined ? {observed: true} : {approvalId, ...(content && readCall(content, '').details)},
  ],
  approval_requested: ({approvalId, toolCallId, toolName, expiresAt}, {content}) => [
    {approvalId, toolCallId, expiresAt},
    readCall(content, toolName).details,
  ],
  approval_resolved: ({approvalId, decision, reason}) => [{approvalId, decision: {type: decision}}, {reason}],
  tool_execution_started: ({toolCallId}) => [{toolCallId, executionTarget: 'native', idempotency: 'non_idempotent'}],
  tool_execution_finished: ({toolCallId, isError, error}, fact) => {
    const {content, diffs} = readBlocks(fact.content);
    return [{toolCallId, isError, content, error, presentation: undefined}, diffs && {diffs}];
  },
  tool_execution_interrupted: ({toolCallId, reason}) => [{toolCallId, reason}],
  run_interrupted: ({runId, turnId, reason}) => [{runId, turnId, reason}],
  run_cancelled: ({runId}) => [{runId}],
  branch_created: ({branch: {sourceBranchId, branchId, fromRecordId}}) => [{sourceBranchId, branchId, fromRecordId}],
  active_branch_changed: ({branchId}) => [{branchId}],
  session_compacted: ({compactedThroughRecordId}, fact) => [{summary: messageIn(fact), compactedThroughRecordId}],
  turn_checkpointed: ({runId, turnId, nextAction}) => [{runId, turnId, nextAction}],
};

/** Undefined for a fact that is not a record. */
export function toRecord(fact: FilledFact): AgentRecord | undefined {
  const {event_type: type, payload: fields, aggregate_id, appended_at, causation_id} = asSessionFact(fact.event);
  if (fields.record === undefined) return undefined;
  const show = shown[type as keyof RecordFacts] as Shown<keyof RecordFacts>;
  const [payload, ours] = show(fields, fact);
  return {
    protocolVersion,
    type,
    recordId: fields.id,
    sessionId: aggregate_id,
    sequence: String(fields.record),
    timestamp: appended_at,
    causationId: causation_id,
    correlationId: fields.runId,
    branchId: fields.branchId,
    metadata: ours && toMetadata(ours),
    payload,
  } as AgentRecord;
}
