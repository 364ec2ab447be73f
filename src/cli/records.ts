import type {AgentRecord} from '../client/index.js';
import {isObject} from '../contract/object.js';

/** The approval behind a policy decision. A call that the engine made without asking has none. */
export function approvalIdOf({metadata}: AgentRecord<'policy_decision_recorded'>): string | undefined {
  const own = metadata?.['dev.roundhouse'];
  return isObject(own) && typeof own.approvalId === 'string' ? own.approvalId : undefined;
}

/** Whether the record refuses a call, be it a person's answer or a standing policy. */
export const isDenial = (record: AgentRecord): boolean =>
  (record.type === 'approval_resolved' && record.payload.decision.type === 'deny') ||
  (record.type === 'policy_decision_recorded' && record.payload.decision === 'deny');
