import {setTimeout as sleep} from 'node:timers/promises';
import {Refusal} from '../contract/errors.js';
import {isBusy, type Parameter, type Sql} from './sqlite.js';

/** Short at first, and uneven, so that daemons which wait for one lock do not keep missing it in step. */
const pauseMs = (attempt: number): number => 1 + Math.random() * (attempt < 200 ? 4 : 40);

/** Repeats `attempt` on a timer for as long as the database is busy. */
export async function patiently<T>(attempt: () => Promise<T>): Promise<T> {
  for (let count = 0; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (!isBusy(error)) throw error;
    }
    await sleep(pauseMs(count));
  }
}

export async function inTransaction<T>(sql: Sql, mode: 'IMMEDIATE' | 'DEFERRED', work: () => Promise<T>): Promise<T> {
  await sql.all(`BEGIN ${mode}`);
  try {
    const result = await work();
    await sql.all('COMMIT');
    return result;
  } catch (error) {
    // After a full disk SQLite has rolled back already, and says so with an error of its own.
    await sql.all('ROLLBACK').catch(() => {});
    throw error;
  }
}

/** Shares a connection among its users, a turn each. It may be opened on first use. Nobody keeps a turn while waiting. */
export class Connection {
  readonly #waiting: (() => void)[] = [];
  #inUse = false;
  #sql: Sql | undefined;
  #closed = false;

  constructor(private readonly source: Sql | (() => Promise<Sql>)) {
    if (typeof source !== 'function') this.#sql = source;
  }

  /** One try: a busy database rejects. */
  turn<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#exclusively(async () => {
      if (this.#closed) throw new Refusal('storage', 'The store has been closed.');
      this.#sql ??= typeof this.source === 'function' ? await this.source() : this.source;
      return work(this.#sql);
    });
  }

  use<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return patiently(() => this.turn(work));
  }

  all<Result>(text: string, parameters?: readonly Parameter[]): Promise<Result[]> {
    return this.use(sql => sql.all<Result>(text, parameters));
  }

  /** Runs `work` under the write lock. */
  write<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.use(sql => inTransaction(sql, 'IMMEDIATE', () => work(sql)));
  }

  /** Runs `work` on one snapshot. */
  read<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.use(sql => inTransaction(sql, 'DEFERRED', () => work(sql)));
  }

  /** Waits for the turns already asked for. */
  close(): Promise<void> {
    return this.#exclusively(async () => {
      this.#closed = true;
      await this.#sql?.close();
      this.#sql = undefined;
    });
  }

  /** Starts at once if it can. Even a few ticks later, a commit would start behind the last one's replies. */
  async #exclusively<T>(work: () => Promise<T>): Promise<T> {
    if (this.#inUse) await new Promise<void>(start => this.#waiting.push(start));
    this.#inUse = true;
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#inUse = false;
    }
  }
}
