// The user's messages: those that open a run, and those that wait for their turn.
import type {UserMessage} from '../contract/agent/content.js';
import {Refusal} from '../contract/errors.js';
import {type Queued, type Session, within} from './rows.js';
import type {Step} from './step.js';

export const maxQueued = 64;

/** Messages that were committed for the engine to hear, by their blobs' addresses. */
export interface Delivery {
  firstRecord: number;
  contents: string[];
}

export function requireNewMessage(step: Step, {id}: UserMessage): void {
  const {queue, sessionId} = step.session;
  if (queue.some(queued => queued.messageId === id) || step.books.get('session_message', within(sessionId, id))) {
    throw new Refusal('invalid_request', `message.id ${id} is already used in this session; give each message its own`);
  }
}

export function enqueue(
  step: Step,
  kind: Queued['kind'],
  message: UserMessage,
  runId: string,
  mailId?: string,
): Queued {
  requireNewMessage(step, message);
  if (step.session.queue.filter(queued => queued.kind === kind).length >= maxQueued) {
    throw new Refusal('queue_full', `the session already holds ${maxQueued} undelivered ${kind} messages`);
  }
  const {id: messageId, timestamp, content} = message;
  const {commandId} = step.signer;
  const queued = {kind, messageId, timestamp, content: step.json({content}), runId, commandId, mailId};
  step.fact('message_queued', {queued});
  return queued;
}

/** The run that a message sent now would join. One that is stopping takes no more, so that is its successor. */
export function acceptingRun(step: Step): string {
  const {runId, stop, successor} = step.run;
  return stop ? (successor ?? step.newId()) : runId;
}

export function commitPrompt(step: Step, message: UserMessage): Delivery {
  const {id, timestamp} = message;
  const firstRecord = step.session.records;
  const content = step.json({content: message.content});
  step.record('message_committed', {message: {type: 'user', id, timestamp}, content});
  return {firstRecord, contents: [content]};
}

export function deadLetter(step: Pick<Step, 'unlessDone'>, mailId: string, reason: string): void {
  step.unlessDone({type: 'transition_message', message_id: mailId, to: 'dead_letter', dead_letter_reason: reason});
}

export function drop(step: Step, dropped: Queued[], reason: string): void {
  if (dropped.length === 0) return;
  step.fact('messages_dropped', {messageIds: dropped.map(queued => queued.messageId)});
  for (const {mailId} of dropped) if (mailId !== undefined) deadLetter(step, mailId, reason);
}

export const pastDeadline = 'its deadline passed before it could be delivered';

/** Drops kernel messages that are overdue, or that a client has given up on. */
export function dropLapsed(step: Step): void {
  const lapsed = step.session.queue.filter(({mailId}) => {
    const mail = mailId === undefined ? undefined : step.books.get('message', mailId)?.body;
    return mail && (mail.state === 'dead_letter' || Date.parse(mail.deadline ?? '') <= Date.parse(step.books.now));
  });
  drop(step, lapsed, pastDeadline);
}

/** A steer that an earlier run left behind has nothing to act on, so it waits like a follow-up. */
export const steersOf = ({queue, run}: Session): Queued[] =>
  queue.filter(queued => queued.kind === 'steer' && queued.runId === run?.runId);

export function deliver(step: Step, messages: Queued[]): Delivery {
  const firstRecord = step.session.records;
  for (const {messageId: id, timestamp, content, commandId, mailId} of messages) {
    step.record('message_committed', {message: {type: 'user', id, timestamp}, content}, commandId);
    if (mailId !== undefined) step.unlessDone({type: 'transition_message', message_id: mailId, to: 'delivered'});
  }
  return {firstRecord, contents: messages.map(queued => queued.content)};
}
