import type {RowWriter} from '../../contract/log.js';
import type {SessionFact} from '../facts.js';
import type {Session, SessionBodies} from '../rows.js';

/** Keeps the rows that are looked up by an id of their own, or are too large to rewrite with every fact. */
export function evolveLookups(
  rows: RowWriter<SessionBodies>,
  {sessionId, run}: Session,
  {event_type: type, payload}: SessionFact,
): void {
  const amendAttempt = (change: Partial<SessionBodies['supervised']>): void => {
    const row = run && rows.get('supervised', run.attemptId);
    if (row) rows.put('supervised', row.id, {...row.body, ...change}, row.keys);
  };
  switch (type) {
    case 'session_created':
    case 'configuration_changed':
      if (payload.overrides) rows.put('session_overrides', sessionId, payload.overrides);
      break;
    case 'command_answered':
      rows.put('agent_command', payload.commandId, {sessionId, digest: payload.digest, result: payload.result});
      break;
    case 'run_started':
      rows.put('supervised', payload.attemptId, {sessionId, runId: payload.runId});
      break;
    case 'approval_requested':
      rows.put('approval', payload.approvalId, {sessionId});
      break;
    case 'approval_resolved':
      rows.put('approval', payload.approvalId, {sessionId, decision: payload.decision});
      if (payload.grant) {
        rows.put('session_grants', sessionId, [...(rows.get('session_grants', sessionId)?.body ?? []), payload.grant]);
      }
      break;
    case 'tool_execution_interrupted':
      rows.put('interrupted_call', payload.toolCallId, {sessionId});
      break;
    case 'session_compacted': {
      const {summaryMessageId, compactedThroughMessageId} = payload;
      amendAttempt({compaction: {summaryMessageId, compactedThroughMessageId}});
      break;
    }
    case 'run_finished':
      amendAttempt({result: payload.result, spent: payload.spent, diffRef: payload.diffRef});
      break;
  }
}
