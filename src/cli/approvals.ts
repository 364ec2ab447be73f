import {closeSync, openSync} from 'node:fs';
import type {Client} from '../client/index.js';
import {messageOf} from '../contract/errors.js';
import {shortId, toolLine} from './format.js';
import type {StatusLine} from './status-line.js';
import {plain} from './text.js';

/** Whether a person can both see a question and answer it. */
export function canAsk(): boolean {
  if (!process.stderr.isTTY) return false;
  try {
    if (!process.stdin.isTTY) closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return false;
  }
}

/** Puts pending approvals to the person at the terminal, one at a time, or says how to answer them from elsewhere. */
export class Approvals {
  readonly #seen = new Map<string, AbortController>();
  #queue: Promise<void> = Promise.resolve();
  #isClosed = false;

  constructor(
    private readonly client: Client,
    private readonly status: StatusLine,
  ) {}

  /** Takes up the session's pending approval, if it has one. */
  check(sessionId: string): void {
    this.#queue = this.#queue
      .then(() => this.#answer(sessionId))
      .catch(error => this.status.note(plain(messageOf(error))));
  }

  /** Withdraws the question, for example because another client has answered it. */
  resolved(approvalId: string): void {
    this.#seen.get(approvalId)?.abort();
    this.#seen.set(approvalId, new AbortController());
  }

  close(): Promise<void> {
    this.#isClosed = true;
    for (const question of this.#seen.values()) question.abort();
    return this.#queue;
  }

  async #answer(sessionId: string): Promise<void> {
    if (this.#isClosed) return;
    const {pendingApproval: approval, profileId} = await this.client.call('agent/state', {sessionId});
    if (!approval || this.#isClosed || this.#seen.has(approval.approvalId)) return;
    const {approvalId} = approval;
    const question = new AbortController();
    this.#seen.set(approvalId, question);
    if (!canAsk()) {
      return this.status.note(
        `Waiting for \`roundhouse approve ${shortId(approvalId)}\` or \`deny\`: ${toolLine(approval)}`,
      );
    }
    const {ask} = await import('./question.js');
    const decision = await this.status.suspend(() =>
      ask(`${profileId} asks to use ${approval.toolName}:`, approval, question.signal),
    );
    if (decision) await this.client.call('agent/resolve_approval', {sessionId, approvalId, decision});
  }
}
