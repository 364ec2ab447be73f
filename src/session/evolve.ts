import type {LoggedEvent, RowWriter} from '../contract/log.js';
import {evolveBranch} from './evolve/branch.js';
import {evolveJob} from './evolve/job.js';
import {evolveLookups} from './evolve/lookups.js';
import {evolveRun} from './evolve/run.js';
import {asSessionFact, type SessionFact} from './facts.js';
import {type Session, type SessionBodies, statusOf} from './rows.js';

function created({aggregate_id: sessionId, appended_at: now, payload}: SessionFact<'session_created'>): Session {
  const {id, cwd, title, taskId, config} = payload;
  const branch = {
    branchId: sessionId,
    madeAt: 0,
    fromRecordId: id,
    leafRecordId: id,
    spans: [],
    contextFrom: 0,
    config,
  };
  return {
    sessionId,
    cwd,
    title,
    taskId,
    createdAt: now,
    updatedAt: now,
    firstRecordId: id,
    records: 0,
    branch,
    queue: [],
  };
}

function ownChanges({queue, context}: Session, {event_type: type, payload}: SessionFact): Partial<Session> | undefined {
  switch (type) {
    case 'session_renamed':
      return {title: payload.title};
    case 'task_replaced':
      return {taskId: payload.taskId};
    case 'message_queued':
      return {queue: [...queue, payload.queued]};
    case 'message_committed':
      return {queue: queue.filter(queued => queued.messageId !== payload.message.id)};
    case 'messages_dropped':
      return {queue: queue.filter(queued => !payload.messageIds.includes(queued.messageId))};
    case 'run_started':
      return {seeded: undefined};
    case 'context_seeded':
      return {seeded: true};
    case 'plan_changed':
      return {plan: payload.content};
    case 'run_progressed':
      return {context: payload.context ?? context};
    case 'active_branch_changed':
      return {plan: undefined, context: undefined, seeded: undefined};
    case 'configuration_changed':
      return payload.changed.profileId === undefined ? undefined : {seeded: undefined};
    case 'session_compacted':
      return {context: undefined, seeded: payload.native ? undefined : true};
    case 'run_finished':
      return {lastRun: payload.result};
    default:
      return undefined;
  }
}

function evolveOne(rows: RowWriter<SessionBodies>, fact: SessionFact): void {
  const before = fact.event_type === 'session_created' ? created(fact) : rows.get('session', fact.aggregate_id)?.body;
  if (!before) throw new Error(`session ${fact.aggregate_id} has a ${fact.event_type} fact but was never created`);
  evolveLookups(rows, before, fact);
  const session: Session = {
    ...before,
    ...ownChanges(before, fact),
    updatedAt: fact.appended_at,
    records: fact.payload.record === undefined ? before.records : fact.payload.record + 1,
    branch: evolveBranch(rows, before, fact),
    run: evolveRun(before, fact),
  };
  rows.put('session', session.sessionId, session, {
    state: statusOf(session),
    parent: session.cwd,
    at: session.updatedAt,
  });
}

/** Brings the rows up to date with one fact of a session or a job. */
export function evolveSession(rows: RowWriter<SessionBodies>, event: LoggedEvent): void {
  if (event.aggregate_type === 'job') evolveJob(rows, event);
  else evolveOne(rows, asSessionFact(event));
}
