import type {RowWriter} from '../../contract/log.js';
import type {SessionFact} from '../facts.js';
import {type Branch, type Session, type SessionBodies, type Span, within} from '../rows.js';

type Rows = RowWriter<SessionBodies>;

/** Records that follow each other share a span. */
function extended(spans: Span[], record: number): Span[] {
  const last = spans.at(-1);
  return last?.[1] === record - 1 ? spans.with(-1, [last[0], record]) : [...spans, [record, record]];
}

function placeMessage(rows: Rows, session: Session, branch: Branch, id: string, summary?: true): Branch {
  const {leafRecordId: recordId, lastMessageId: previous, contextFrom, config} = branch;
  const open = session.run?.calls.map(call => call.toolCallId) ?? [];
  const place = {record: session.records, recordId, previous, contextFrom, config, open, summary};
  rows.put('session_message', within(session.sessionId, id), place);
  return {...branch, lastMessageId: id};
}

/** A message is committed just ahead of the call that it declares, so the call is added to its place afterwards. */
function amendLastMessage(
  rows: Rows,
  {sessionId, branch}: Session,
  change: (place: SessionBodies['session_message']) => Partial<SessionBodies['session_message']>,
): void {
  const place = branch.lastMessageId && rows.get('session_message', within(sessionId, branch.lastMessageId));
  if (place) rows.put('session_message', place.id, {...place.body, ...change(place.body)});
}

/** Until a later fact says otherwise, so that a run that never reaches its engine loses nothing. */
const unheard = (branch: Branch, {records}: Session): Branch =>
  branch.native ? {...branch, native: {...branch.native, unheardFrom: branch.native.unheardFrom ?? records}} : branch;

function switchTo(rows: Rows, {sessionId, branch}: Session, branchId = branch.branchId): Branch {
  const target = rows.get('session_branch', within(sessionId, branchId));
  if (!target) return branch;
  rows.put('session_branch', within(sessionId, branch.branchId), branch, {parent: sessionId});
  rows.remove('session_branch', target.id);
  return target.body;
}

/** The active branch after a fact. */
export function evolveBranch(rows: Rows, session: Session, {event_type: type, payload}: SessionFact): Branch {
  if (type === 'branch_created') {
    const {sessionId} = session;
    rows.put('session_branch', within(sessionId, payload.branch.branchId), payload.branch, {parent: sessionId});
    return session.branch;
  }
  let branch = type === 'active_branch_changed' ? switchTo(rows, session, payload.branchId) : session.branch;
  if (payload.record !== undefined) {
    branch = {...branch, leafRecordId: payload.id, spans: extended(branch.spans, payload.record)};
  }
  switch (type) {
    case 'configuration_changed':
      return {...branch, config: payload.config};
    case 'run_started':
      return {...branch, config: {...branch.config, approvals: payload.approvals}};
    case 'message_committed':
      return placeMessage(
        rows,
        session,
        payload.message.type === 'user' ? unheard(branch, session) : branch,
        payload.message.id,
      );
    case 'tool_call_requested':
      amendLastMessage(rows, session, ({open}) => ({open: [...open, payload.toolCallId]}));
      return branch;
    case 'session_compacted': {
      const compacted = {...branch, contextFrom: session.records, native: payload.native};
      return placeMessage(rows, session, compacted, payload.summaryMessageId, true);
    }
    case 'context_kept': {
      const {forkAt, ...native} = payload.native;
      if (forkAt !== undefined) amendLastMessage(rows, session, () => ({native: payload.native}));
      return {...branch, native};
    }
    default:
      return branch;
  }
}
