import type {SessionFact} from '../facts.js';
import type {OpenCall, Run, Session} from '../rows.js';

const inPhase = (run: Run, toolCallId: string, phase: OpenCall['phase']): Run => ({
  ...run,
  calls: run.calls.map(call => (call.toolCallId === toolCallId ? {...call, phase} : call)),
});

/** The session's run after a fact. */
export function evolveRun({run, records, queue}: Session, {event_type: type, payload}: SessionFact): Run | undefined {
  if (type === 'run_started') {
    const {runId, turnId, attemptId, owner} = payload;
    const spent = {toolCalls: 0, wallMs: 0};
    return {runId, turnId, attemptId, owner, firstRecord: records, calls: [], orders: [], mail: [], spent};
  }
  if (!run) return undefined;
  switch (type) {
    case 'message_committed': {
      const mailId = queue.find(queued => queued.messageId === payload.message.id)?.mailId;
      if (mailId !== undefined) return {...run, mail: [...run.mail, mailId]};
      const earlier = payload.answers === 'further' ? (run.answer ?? []) : [];
      return payload.answers ? {...run, answer: [...earlier, payload.content]} : run;
    }
    case 'message_queued':
      return payload.queued.runId === run.runId ? run : {...run, successor: payload.queued.runId};
    case 'tool_call_requested': {
      const {toolCallId, toolName} = payload;
      return {...run, calls: [...run.calls, {toolCallId, toolName, phase: 'requested'}]};
    }
    case 'approval_requested': {
      const {approvalId, toolCallId, toolName, expiresAt, content, claim} = payload;
      const pending = {approvalId, toolCallId, toolName, expiresAt, content, claim};
      return {...inPhase(run, toolCallId, 'asked'), pending};
    }
    case 'approval_resolved':
      return {...run, pending: undefined, deniedUnasked: payload.unasked ?? run.deniedUnasked};
    case 'tool_execution_started':
      return inPhase(run, payload.toolCallId, 'started');
    case 'tool_execution_finished':
    case 'tool_execution_interrupted':
      return {...run, calls: run.calls.filter(call => call.toolCallId !== payload.toolCallId)};
    case 'turn_checkpointed':
      return payload.nextTurnId === undefined ? run : {...run, turnId: payload.nextTurnId, mail: []};
    case 'run_progressed':
      return {...run, spent: payload.spent};
    case 'stop_requested':
      return {
        ...run,
        stop: run.stop ?? payload.stop,
        orders: payload.order ? [...run.orders, payload.order] : run.orders,
      };
    case 'run_finished':
      return undefined;
    default:
      return run;
  }
}
