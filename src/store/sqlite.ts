import type {Database, Statement} from 'sqlite3';
import {messageOf, Refusal} from '../contract/errors.js';

export type Parameter = string | number | Buffer | null | undefined;
export type Access = 'read' | 'write' | 'create';

/** A failure of SQLite, named with its file. */
export class SqlError extends Refusal {
  readonly reason: unknown;

  constructor(file: string, error: Error) {
    super('storage', `${file}: ${error.message}`);
    this.reason = 'code' in error ? error.code : undefined;
  }
}

/** SQLITE_PROTOCOL is a lost race for the WAL's locks, which passes as a busy database does. */
export const isBusy = (error: unknown): boolean =>
  error instanceof SqlError && (error.reason === 'SQLITE_BUSY' || error.reason === 'SQLITE_PROTOCOL');

async function loadDriver() {
  try {
    return (await import('sqlite3')).default;
  } catch (error) {
    const [cause] = messageOf(error).split('\n');
    throw new Refusal(
      'storage',
      `The sqlite3 binding did not load (${cause}). Run \`npm rebuild sqlite3\` where roundhouse is installed.`,
    );
  }
}

type Done<T> = (error: Error | null, value?: T) => void;

/** One SQLite connection, as promises. Its user keeps one call in flight. */
export class Sql {
  readonly #statements = new Map<string, Statement>();

  private constructor(
    readonly file: string,
    private readonly database: Database,
  ) {}

  static async open(file: string, access: Access): Promise<Sql> {
    const {Database, OPEN_READONLY, OPEN_READWRITE, OPEN_CREATE} = await loadDriver();
    const mode = {read: OPEN_READONLY, write: OPEN_READWRITE, create: OPEN_READWRITE | OPEN_CREATE}[access];
    return new Promise((resolve, reject) => {
      const database = new Database(file, mode, error => {
        if (error) return reject(new SqlError(file, error));
        // SQLite's own wait sleeps on a pool thread, which stalls `fs` and exit.
        database.configure('busyTimeout', 0);
        resolve(new Sql(file, database));
      });
    });
  }

  /** Always reads to the end: a statement left half read would hold its snapshot, and the WAL would grow for ever. */
  async all<Result>(text: string, parameters: readonly Parameter[] = []): Promise<Result[]> {
    const statement = this.#statements.get(text) ?? (await this.#prepare(text));
    return new Promise((resolve, reject) => {
      statement.all<Result>(parameters, (error, rows) => {
        // Until a failed statement is reset, COMMIT keeps failing with the lock held.
        if (error) statement.reset(() => reject(new SqlError(this.file, error)));
        else resolve(rows);
      });
    });
  }

  async first<Result>(text: string, parameters?: readonly Parameter[]): Promise<Result | undefined> {
    return (await this.all<Result>(text, parameters))[0];
  }

  /** Runs a script of statements. */
  exec(script: string): Promise<void> {
    return this.#call(done => this.database.exec(script, done));
  }

  close(): Promise<void> {
    for (const statement of this.#statements.values()) statement.finalize();
    this.#statements.clear();
    return this.#call(done => this.database.close(done));
  }

  async #prepare(text: string): Promise<Statement> {
    const statement = await this.#call<Statement>(done => {
      const prepared: Statement = this.database.prepare(text, error => done(error, prepared));
    });
    this.#statements.set(text, statement);
    return statement;
  }

  #call<T = void>(start: (done: Done<T>) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      start((error, value) => (error ? reject(new SqlError(this.file, error)) : resolve(value as T)));
    });
  }
}
