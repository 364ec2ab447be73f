import {isDeepStrictEqual} from 'node:util';
import {check, emptyTip} from './check.js';
import {commit, rowsOnlyTriggers} from './commit.js';
import type {Connection} from './connection.js';
import {parseRow, rowText} from './row-text.js';
import {rowColumns} from './schema.js';
import type {Beliefs, Commit, Corrections, Log, Tip, Writer} from './store.js';

export interface RowMismatch {
  kind: string;
  id: string;
  fault: 'differs from' | 'is missing, but is in' | 'is not in';
  /** The event that last wrote it in the replay. */
  changed: number | null;
}

const columnsOf = (r: string): string =>
  ['project', 'version', 'stream', 'changed', 'state', 'parent', 'peer', 'at', 'borrowed', 'body']
    .map(column => `${r}.${column}`)
    .join();

const unequalRows = `
  SELECT kept.number, kept.kind, kept.id, made.changed,
    iif(json_valid(kept.body) AND coalesce(kept.borrowed, '') NOT GLOB '*[^A-Za-z0-9_]*', ${rowText('kept')}, NULL) AS kept,
    iif(made.id IS NULL, NULL, ${rowText('made')}) AS made
  FROM main.rows kept LEFT JOIN temp.rows made ON made.kind = kept.kind AND made.id = kept.id
  WHERE kept.number > ? AND (${columnsOf('kept')}) IS NOT (${columnsOf('made')})
  ORDER BY kept.number LIMIT 64`;

const missingRow = `
  SELECT kind, id, changed FROM temp.rows made
  WHERE (SELECT count(*) FROM temp.rows) != (SELECT count(*) FROM main.rows)
    AND NOT EXISTS (SELECT 1 FROM main.rows WHERE kind = made.kind AND id = made.id) LIMIT 1`;

type Unequal = Omit<RowMismatch, 'fault'> & {number: number; kept: string | null; made: string | null};

function meaningOf(text: string | null): unknown {
  const stored = text === null ? undefined : parseRow(text);
  return [stored?.row, stored?.changed];
}

/**
 * Where a replay writes its rows: a temporary table on a snapshot's connection, which hides the store's own `rows`
 * from the usual statements. SQLite keeps it in a file that is gone when the process ends, however it ends.
 */
export class Scratch implements Log {
  #tip = emptyTip;

  private constructor(private readonly connection: Connection) {}

  static async on(connection: Connection): Promise<Scratch> {
    await connection.use(sql =>
      sql.exec(`
        PRAGMA temp.journal_mode = OFF;
        CREATE TEMP TABLE rows (${rowColumns}, UNIQUE (kind, id)) STRICT;
        PRAGMA temp.cache_size = -32768;
        ${rowsOnlyTriggers}`),
    );
    return new Scratch(connection);
  }

  async check(beliefs: Beliefs): Promise<Corrections> {
    return {...(await this.connection.use(sql => check(sql, beliefs))), tip: this.#tip};
  }

  async commit(change: Commit): Promise<Tip | 'stale' | 'busy'> {
    const outcome = await this.connection.turn(sql => commit(sql, {...change, events: []}, 'any head'));
    if (typeof outcome === 'string') return outcome;
    this.#tip = {sequence: change.events.at(-1)?.sequence ?? 0, hash: ''};
    return this.#tip;
  }

  locked<T>(work: (writer: Writer) => Promise<T>): Promise<T> {
    return work(this);
  }

  /** The first row that the store and the replay disagree on. Unequal texts may differ only in their order of keys. */
  async firstMismatch(): Promise<RowMismatch | undefined> {
    for (let after = Number.MIN_SAFE_INTEGER; ; ) {
      const unequal = await this.connection.all<Unequal>(unequalRows, [after]);
      if (unequal.length === 0) break;
      for (const {number, kept, made, ...row} of unequal) {
        if (made === null) return {...row, fault: 'is not in'};
        if (!isDeepStrictEqual(meaningOf(kept), meaningOf(made))) return {...row, fault: 'differs from'};
        after = number;
      }
    }
    const [missing] = await this.connection.all<Omit<RowMismatch, 'fault'>>(missingRow);
    return missing && {...missing, fault: 'is missing, but is in'};
  }
}
