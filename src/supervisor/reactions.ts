// What a client's kernel command means for the runs that Roundhouse supervises. It takes effect in the same commit.
import {Refusal} from '../contract/errors.js';
import type {KernelCommand} from '../contract/kernel/commands.js';
import {isTerminal, machines} from '../contract/kernel/machines.js';
import {isObject} from '../contract/object.js';
import type {Transaction} from '../ledger/ledger.js';
import {Clerk, type Signer} from '../session/clerk.js';
import {cancelJob} from '../session/job/lifecycle.js';
import {JobStep} from '../session/job/step.js';
import {acceptingRun, deadLetter, enqueue, pastDeadline} from '../session/queue.js';
import type {Supervised} from '../session/rows.js';
import {Step} from '../session/step.js';
import {abort, verifyOrder} from '../session/stopping.js';
import {textBlocks} from '../session/text.js';
import type {Caller} from './caller.js';
import type {Runs} from './runs.js';

type Command<T extends KernelCommand['type']> = Extract<KernelCommand, {type: T}>;

const sessionPrefix = 'session/';

export const addressee = (recipient: string | undefined): string | undefined =>
  recipient?.startsWith(sessionPrefix) ? recipient.slice(sessionPrefix.length) : undefined;

function beingRun(tx: Transaction, attemptId: string): Supervised | undefined {
  const supervised = tx.get('supervised', attemptId)?.body;
  return supervised?.result ? undefined : supervised;
}

export function guardSupervised(tx: Transaction, command: KernelCommand): void {
  if (command.type !== 'transition_attempt' || command.to === 'canceling') return;
  const supervised = beingRun(tx, command.attempt_id);
  if (!supervised) return;
  const message = `attempt ${command.attempt_id} is run by session ${supervised.sessionId}; move it to canceling to abort`;
  throw new Refusal('authority', message);
}

function stopAttempts(clerk: Clerk, tx: Transaction, {command_id, targets}: Command<'issue_command'>): void {
  const ours = [...new Set(targets)].filter(attemptId => tx.get('supervised', attemptId)?.project === clerk.project);
  if (ours.length === 0) return;
  const order = {orderId: command_id, targets: ours};
  clerk.kernel({type: 'transition_command', command_id, to: 'targeted'});
  for (const attemptId of ours) {
    const run = beingRun(tx, attemptId);
    if (run) abort(Step.open(tx, run.sessionId, clerk.signer), `Stopped by command ${command_id}.`, {order});
  }
  clerk.kernel({type: 'transition_command', command_id, to: 'signaled'});
  verifyOrder(clerk, order);
}

function textOf(payload: unknown): string {
  if (isObject(payload) && typeof payload.text === 'string') return payload.text;
  return typeof payload === 'string' ? payload : (JSON.stringify(payload) ?? '');
}

/** Every refusal comes before the first write. */
function post(step: Step, tx: Transaction, mail: Command<'send_message'>, {runs, caller}: Surroundings): void {
  const content = textBlocks(textOf(mail.payload));
  if (content.length === 0) throw new Refusal('invalid_request', 'it has no payload to deliver');
  if (Date.parse(mail.deadline ?? '') <= Date.parse(tx.now)) throw new Refusal('invalid_request', pastDeadline);
  const message = {type: 'user', id: step.newId(), timestamp: tx.now, content} as const;
  const terms = step.session.run ? undefined : runs.terms(step, caller);
  const runId = terms ? step.newId() : acceptingRun(step);
  enqueue(step, mail.kind === 'steer' ? 'steer' : 'follow_up', message, runId, mail.message_id);
  if (terms) runs.startQueued(step, tx, terms, runId);
}

function deliverMail(clerk: Clerk, tx: Transaction, mail: Command<'send_message'>, around: Surroundings): void {
  const sessionId = addressee(mail.recipient);
  if (sessionId === undefined) return;
  try {
    const step = Step.open(tx, sessionId, clerk.signer);
    if (step.project !== clerk.project) throw new Refusal('validation', `the session is in project ${step.project}`);
    post(step, tx, mail, around);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    deadLetter(clerk, mail.message_id, error.message);
  }
}

export interface Surroundings {
  runs: Runs;
  caller: Caller;
  project: string;
  signer: Signer;
}

/** Called after the command was applied, and never for a replay. */
export function react(tx: Transaction, command: KernelCommand, around: Surroundings): void {
  const clerk = (): Clerk => new Clerk(tx, around.project, around.signer);
  if (command.type === 'send_message') deliverMail(clerk(), tx, command, around);
  else if (command.type === 'issue_command' && command.kind === 'stop_attempt') stopAttempts(clerk(), tx, command);
  else if (command.type === 'transition_attempt' && command.to === 'canceling') {
    const run = beingRun(tx, command.attempt_id);
    if (run) abort(Step.open(tx, run.sessionId, around.signer), 'The attempt was moved to canceling.');
  } else if (
    command.type === 'transition_task' &&
    isTerminal(machines.task, command.to) &&
    tx.get('job', command.task_id)
  ) {
    cancelJob(JobStep.open(tx, command.task_id, around.signer));
  }
}
