// Forks and compaction: the two ways in which a branch's context differs from the log.
import type {AssistantBlock} from '../contract/agent/content.js';
import {Refusal} from '../contract/errors.js';
import {type Branch, type MessagePlace, type Native, type Span, within} from './rows.js';
import type {Step} from './step.js';

export interface ForkPoint {
  messageId: string;
  /** The branch ends just before the message, and not with it. */
  before: boolean;
}

const placeOf = (step: Step, messageId: string): MessagePlace | undefined =>
  step.books.get('session_message', within(step.sessionId, messageId))?.body;

const isKnownBranch = (step: Step, branchId: string): boolean =>
  branchId === step.session.branch.branchId ||
  step.books.get('session_branch', within(step.sessionId, branchId)) !== undefined;

/** The parts of the spans that lie between two records, both inclusive. */
export const clipSpans = (spans: Span[], from: number, to: number): Span[] =>
  spans
    .map(([first, last]): Span => [Math.max(first, from), Math.min(last, to)])
    .filter(([first, last]) => first <= last);

function namedMessage(step: Step, messageId: string): MessagePlace {
  const place = placeOf(step, messageId);
  if (!place) throw new Refusal('not_found', `session ${step.sessionId} has no message ${messageId}`);
  if (place.summary) throw new Refusal('invalid_request', `message ${messageId} is a summary; fork at another`);
  if (clipSpans(step.session.branch.spans, place.record, place.record).length === 0) {
    throw new Refusal(
      'invalid_request',
      `message ${messageId} is not on the active branch; switch to its branch first`,
    );
  }
  return place;
}

export function fork(step: Step, branchId: string, {messageId, before}: ForkPoint): void {
  step.requireIdle();
  const named = namedMessage(step, messageId);
  if (isKnownBranch(step, branchId)) throw new Refusal('invalid_request', `branchId ${branchId} is already taken`);
  const lastMessageId = before ? named.previous : messageId;
  const last = lastMessageId === undefined ? undefined : placeOf(step, lastMessageId);
  if (last?.open.some(toolCallId => !step.books.get('interrupted_call', toolCallId))) {
    throw new Refusal('invalid_request', `a tool call has no result yet at message ${messageId}; fork at its result`);
  }
  const {branch: source, firstRecordId} = step.session;
  const fromRecordId = last?.recordId ?? firstRecordId;
  const branch = {
    branchId,
    sourceBranchId: source.branchId,
    madeAt: step.session.records,
    fromRecordId,
    leafRecordId: fromRecordId,
    spans: clipSpans(source.spans, 0, last?.record ?? 0),
    contextFrom: last?.contextFrom ?? 0,
    lastMessageId,
    config: named.config,
    native: last?.native && {...last.native, parentDollars: source.native?.dollars},
  } satisfies Branch;
  step.record('branch_created', {branchId, branch, fromMessageId: lastMessageId ?? messageId});
  step.record('active_branch_changed', {branchId});
}

export function switchBranch(step: Step, branchId: string): void {
  step.requireIdle();
  if (!isKnownBranch(step, branchId))
    throw new Refusal('not_found', `session ${step.sessionId} has no branch ${branchId}`);
  if (branchId !== step.session.branch.branchId) step.record('active_branch_changed', {branchId});
}

/** Returns the id of the newest message. */
export function requireTranscript(step: Step): string {
  const {lastMessageId} = step.session.branch;
  if (lastMessageId === undefined) throw new Refusal('invalid_request', 'the session has no messages to compact');
  return lastMessageId;
}

const unseenSummary: AssistantBlock[] = [
  {type: 'text', text: 'The engine compacted its context, and shows no summary.'},
];

/** Without `native`, the next prompt starts a new engine session from the summary. */
export function recordCompaction(step: Step, summary: AssistantBlock[], native?: Native): void {
  const opaque = summary.length === 0 || undefined;
  step.record('session_compacted', {
    summaryMessageId: step.newId(),
    compactedThroughMessageId: requireTranscript(step),
    compactedThroughRecordId: step.session.branch.leafRecordId,
    content: step.json({content: opaque ? unseenSummary : summary}),
    native,
    opaque,
  });
}
