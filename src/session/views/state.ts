import type {PendingApproval, QueuedMessage, SessionState} from '../../contract/agent/state.js';
import {type Pending, type Queued, type Session, statusOf} from '../rows.js';
import {toApprovalRequest} from './approval.js';
import {readCall, textIn} from './content.js';

/** The texts of blobs, by address. */
export type Contents = ReadonlyMap<string, string | undefined>;

/** The blobs that `toState` reads. */
export const contentsOf = ({queue, run, lastRun, plan}: Session): string[] =>
  [...queue.map(queued => queued.content), run?.pending?.content, lastRun?.answer?.at(-1), plan].filter(
    address => address !== undefined,
  );

export const toQueued = ({kind, messageId, content}: Queued, contents: Contents): QueuedMessage => ({
  kind,
  messageId,
  text: textIn(contents.get(content)),
});

function toPending(pending: Pending, contents: Contents): PendingApproval {
  const {toolName} = pending;
  const {arguments: input, details} = readCall(contents.get(pending.content), toolName);
  const {name: _name, ...effect} = details;
  return {...toApprovalRequest(pending, details), toolName, arguments: input, ...effect};
}

function toLastRun({lastRun}: Session, contents: Contents): SessionState['lastRun'] {
  if (!lastRun) return undefined;
  const {answer, ...result} = lastRun;
  const last = answer?.at(-1);
  return {...result, text: last && textIn(contents.get(last))};
}

export function toState(session: Session, contents: Contents): SessionState {
  const {sessionId, title, cwd, taskId, createdAt, updatedAt, branch, run, context, seeded} = session;
  const plan = session.plan && contents.get(session.plan);
  return {
    sessionId,
    title,
    ...branch.config,
    cwd,
    taskId,
    activeBranchId: branch.branchId,
    createdAt,
    updatedAt,
    status: statusOf(session),
    runId: run?.runId,
    pendingApproval: run?.pending && toPending(run.pending, contents),
    queued: session.queue.map(queued => toQueued(queued, contents)),
    plan: plan ? JSON.parse(plan) : undefined,
    context,
    seeded,
    lastRun: toLastRun(session, contents),
  };
}
