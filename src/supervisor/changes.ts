import type {Change, Ledger, Transaction} from '../ledger/ledger.js';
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

  /** Looks once more after the signal, so that a wait that has just been met is not cancelled. */
  async until<T>(id: string, look: (tx: Transaction) => T | undefined, signal: AbortSignal): Promise<T> {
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
        const found = await this.ledger.run(look);
        if (found !== undefined) return found;
        if (isLast) throw signal.reason;
        await changed;
      }
    } finally {
      stop();
      signal.removeEventListener('abort', rouse);
    }
  }
}
