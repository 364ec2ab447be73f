import {messageOf} from '../contract/errors.js';
import type {Change} from '../ledger/ledger.js';
import {everyRow} from '../supervisor/paging.js';
import type {Context} from './handler.js';

/** Sends a connection the state of each session that changes. Changes that come faster than it reads are merged. */
export class SessionWatch {
  /** Only the sessions in this directory, if there is one. */
  cwd: string | undefined;
  readonly #changed = new Set<string>();
  /** After a gap, every session that has been updated since then is sent. */
  #unsureSince: string | undefined;
  #heardAt = new Date().toISOString();
  #sending: Promise<void> | undefined;

  constructor(private readonly context: Context) {
    context.onClose(context.ledger.watch(change => this.#notice(change)));
    context.onFlush(async () => this.#sending);
  }

  #notice(change: Change): void {
    if ('gap' in change) this.#unsureSince ??= this.#heardAt;
    else {
      for (const {event} of change.facts) {
        this.#heardAt = event.appended_at;
        if (event.aggregate_type === 'session') this.#changed.add(event.aggregate_id);
      }
    }
    if (this.#isDue) this.#sending ??= this.#send();
  }

  get #isDue(): boolean {
    return this.#changed.size > 0 || this.#unsureSince !== undefined;
  }

  async #send(): Promise<void> {
    try {
      do {
        await this.context.congestion();
        await this.#fillGap();
        await this.#sendChanged();
      } while (this.#isDue);
    } catch (error) {
      this.context.supervisor.services.log(`A session's change was not sent: ${messageOf(error)}`);
    }
    this.#sending = undefined;
  }

  async #fillGap(): Promise<void> {
    const since = this.#unsureSince;
    this.#unsureSince = undefined;
    if (since === undefined) return;
    for await (const rows of everyRow(this.context.ledger, 'session', {since, order: 'newest'})) {
      for (const {id} of rows) this.#changed.add(id);
    }
  }

  async #sendChanged(): Promise<void> {
    const {supervisor, notify, congestion} = this.context;
    for (const sessionId of [...this.#changed]) {
      this.#changed.delete(sessionId);
      const session = await supervisor.queries.session(sessionId);
      if ((this.cwd ?? session.cwd) === session.cwd) notify('agent/session', await supervisor.queries.present(session));
      await congestion();
    }
  }
}
