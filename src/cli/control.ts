// The commands that act on work in progress, whichever daemon owns it.
import {type Client, type DecisionType, type PendingApproval, RoundhouseError} from '../client/index.js';
import type {Match} from '../contract/find.js';
import {exitCodes, usageError} from './exit.js';
import {shortId, toolLine} from './format.js';
import type {Invocation} from './invoke.js';
import {print, printJson} from './output.js';
import {findTarget, onlySession, statesOf} from './target.js';
import {oneLine} from './text.js';

interface AnswerOptions {
  always?: boolean;
  reason?: string;
}

export async function abort({json, open}: Invocation, [id]: string[]): Promise<number> {
  const client = await open();
  const target = await findTarget(client, id);
  if (target.kind === 'job') {
    await client.call('work/cancel', {taskId: target.id});
    const {taskId, state} = await client.call('work/get', {taskId: target.id});
    const hadEnded = state === 'completed' || state === 'failed';
    const outcome = hadEnded ? `Task ${shortId(taskId)} had already ${state}.` : `Canceled task ${shortId(taskId)}.`;
    await (json ? printJson({taskId, state}) : print(outcome));
    return exitCodes.done;
  }
  const sessionId = onlySession(target);
  const result = await client.call('agent/abort', {sessionId});
  const dropped = result.dropped.map(({text}) => `\nDropped: ${oneLine(text)}`).join('');
  const outcome = `${result.runId ? 'Aborted the run of' : 'There is no run in'} session ${shortId(sessionId)}.`;
  await (json ? printJson({sessionId, ...result}) : print(outcome + dropped));
  return exitCodes.done;
}

export const approve = (invocation: Invocation, [id]: string[], {always, reason}: AnswerOptions): Promise<number> =>
  answer(invocation, id, always ? 'allow_session' : 'allow_once', reason);

export const deny = (invocation: Invocation, [id]: string[], {reason}: AnswerOptions): Promise<number> =>
  answer(invocation, id, 'deny', reason);

async function answer(
  {json, open}: Invocation,
  id: string | undefined,
  decision: DecisionType,
  reason?: string,
): Promise<number> {
  const client = await open();
  const {sessionId, approval} = await pendingOf(client, await findTarget(client, id));
  const answered = {sessionId, approvalId: approval.approvalId, decision};
  await client.call('agent/resolve_approval', {...answered, reason});
  await (json ? printJson(answered) : print(`${decision === 'deny' ? 'Denied' : 'Allowed'}: ${toolLine(approval)}`));
  return exitCodes.done;
}

async function pendingOf(
  client: Client,
  {kind, id, sessionIds}: Match,
): Promise<{sessionId: string; approval: PendingApproval}> {
  const pending = (await statesOf(client, sessionIds)).flatMap(({sessionId, pendingApproval: approval}) =>
    approval && (kind !== 'approval' || approval.approvalId === id) ? [{sessionId, approval}] : [],
  );
  const [first] = pending;
  if (!first && kind === 'approval')
    throw new RoundhouseError('approval_resolved', `Approval ${id} already has its answer.`);
  if (!first) throw new RoundhouseError('not_found', `No approval is pending in ${kind} ${id}.`);
  if (pending.length === 1) return first;
  const choices = pending.map(({approval}) => `\n  ${shortId(approval.approvalId)}  ${toolLine(approval)}`);
  throw usageError(`Several approvals are pending. Name one:${choices.join('')}`);
}
