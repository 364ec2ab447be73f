import type {Change, Ledger} from '../ledger/ledger.js';
import {Listeners} from './listeners.js';

/** The events that someone may be waiting for, or that a run's owner must act on. */
const telling = new Set([
  'approval_resolved',
  'attempt_transitioned',
  'budget_updated',
  'job_canceling',
  'job_settled',
  'message_queued',
  'run_finished',
  'stop_requested',
  'turn_checkpointed',
]);

/** Says that a session, an attempt or a job is worth another look, whichever daemon changed it. */
export class Changes {
  readonly #listeners = new Listeners();

  constructor(private readonly ledger: Ledger) {}

  notice(change: Change): void {
    if ('gap' in change) this.#listeners.tellAll();
    else
      for (const {event} of change.facts) if (telling.has(event.event_type)) this.#listeners.tell(event.aggregate_id);
  }

  /** Returns the way to stop. */
  on(id: string, listener: () => void): () => void {
    return this.#listeners.add(id, listener);
  }

  /**
   * Resolves once feeds have been given all that a read could have seen. Unlike a step, it seldom waits behind a write,
   * which another process's lock can hold up for long.
   */
  async caughtUp(): Promise<void> {
    if ((await this.ledger.tip()).sequence > this.ledger.head) await this.ledger.run(() => {});
  }

  /** Looks once more after the signal, so that a wait that has just been met is not cancelled. */
  async until<T>(id: string, look: () => Promise<T | undefined>, signal: AbortSignal): Promise<T> {
    let wake = (): void => {};
    const rouse = (): void => wake();
    const stop = this.on(id, rouse);
    signal.addEventListener('abort', rouse);
    try {
      for (;;) {
        const isLast = signal.aborted;
        const changed = new Promise<void>(resolve => {
          wake = resolve;
        });
        const found = await look();
        if (found !== undefined) return await this.caughtUp().then(() => found);
        if (isLast) throw signal.reason;
        await changed;
      }
    } finally {
      stop();
      signal.removeEventListener('abort', rouse);
    }
  }
}
