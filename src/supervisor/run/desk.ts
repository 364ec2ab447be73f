import type {ToolCall} from '../../engines/engine.js';
import {type Ask, ask, denial, expired, settle, unattended, type Verdict} from '../../session/approvals.js';
import type {Step} from '../../session/step.js';
import type {Terms} from '../terms.js';
import {reachOf} from './reach.js';
import type {Scribe} from './scribe.js';

type Shown = Pick<Ask, 'toolCallId' | 'call' | 'barred'>;

/** Takes an engine's requests one at a time, and answers each only once its receipt is on disk. */
export class Desk {
  /** Why no call may run just now. */
  barred: string | undefined;
  #line: Promise<unknown> = Promise.resolve();
  #inLine = 0;
  #awaited: {approvalId: string; answer(isAllowed: boolean): void} | undefined;

  constructor(
    private readonly scribe: Scribe,
    private readonly terms: Terms,
    private readonly newId: () => string,
  ) {}

  /** Never rejects: a request that cannot be recorded is denied. */
  request(call: ToolCall, shown: Shown): Promise<boolean> {
    this.#inLine++;
    const answered = this.#line.then(() => this.#ask(call, shown)).catch(() => false);
    this.#line = answered.then(() => this.#inLine--);
    return answered;
  }

  /** Reads the answer that the engine is waiting for, whichever daemon took it. */
  look(step: Step): () => void {
    const awaited = this.#awaited;
    const decision = awaited && step.books.get('approval', awaited.approvalId)?.body.decision;
    return () => decision && awaited.answer(decision !== 'deny');
  }

  /** Nobody can answer any more. */
  unattend(): void {
    this.#settle(unattended);
  }

  /** Denies what is pending, and what is in line behind it. */
  async clear(reason: string): Promise<void> {
    if (this.#inLine === 0) return;
    const {barred} = this;
    this.barred = reason;
    await this.scribe.write(step => settle(step, denial(reason)));
    await this.#line;
    this.barred = barred;
  }

  /** For a run that can write no more. */
  abandon(): void {
    this.#awaited?.answer(false);
  }

  #settle(verdict: Verdict, approvalId?: string): void {
    this.scribe.note(step => settle(step, verdict, approvalId));
  }

  async #ask(call: ToolCall, shown: Shown): Promise<boolean> {
    const {approvals: mode, approvalTimeoutMs: timeoutMs, caller} = this.terms;
    const approvalId = this.newId();
    const request: Ask = {approvalId, ...shown, mode, timeoutMs, ...(await reachOf(call, this.terms))};
    const answered = new Promise<boolean>(answer => {
      this.#awaited = {approvalId, answer};
    });
    let timer: NodeJS.Timeout | undefined;
    try {
      const verdict = await this.scribe.write(step => {
        const isAllowed = ask(step, {...request, barred: this.barred ?? request.barred});
        if (!caller.attended) settle(step, unattended, approvalId);
        return isAllowed;
      });
      if (verdict !== undefined) return verdict;
      timer = setTimeout(() => this.#settle(expired, approvalId), timeoutMs);
      return await answered;
    } finally {
      clearTimeout(timer);
      this.#awaited = undefined;
    }
  }
}
