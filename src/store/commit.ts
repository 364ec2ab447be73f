import {keyIsWrong, wrongRows} from './check.js';
import {chainHash, sha256} from './digest.js';
import {columnsOf} from './row-text.js';
import {isBusy, type Sql, SqlError} from './sqlite.js';
import {type Commit, type NewBlob, type NewRow, partBytes, type Tip} from './store.js';

const staleMark = 'stale beliefs';

/** The fields `from` to `to` of the JSON array that `jsonb_each` is at. */
const fields = (from: number, to: number): string =>
  Array.from({length: to - from + 1}, (_, index) => `value ->> ${from + index}`).join(', ');

/** The bytes whose position and length are the fields `at` and `at + 1`. */
const slice = (at: number): string => `substr(NEW.bytes, ${fields(at, at + 1)})`;

const commitView = `CREATE TEMP VIEW commits (stale, events, same_keys, new_state, new_keys, removed, blobs, parts, pins,
  now, bytes) AS SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0;`;

const refuseIfStale = `SELECT RAISE(ABORT, '${staleMark}') WHERE NEW.stale;`;

/** SQLite rewrites the index entries of every column that an update names, and each lies on a page of its own. */
function upsertRows(list: string, indexed: string[]): string {
  const columns = ['version', 'stream', 'changed', 'borrowed', 'body', ...indexed];
  return `INSERT INTO rows (kind, id, project, version, stream, changed, state, parent, peer, at, borrowed, body)
    SELECT ${fields(0, 10)}, CAST(${slice(11)} AS TEXT) FROM jsonb_each(NEW.${list}) WHERE true
    ON CONFLICT (kind, id) DO UPDATE SET ${columns.map(column => `${column} = excluded.${column}`).join(', ')};`;
}

const writeRows = `
  ${upsertRows('same_keys', [])}
  ${upsertRows('new_state', ['state'])}
  ${upsertRows('new_keys', ['project', 'state', 'parent', 'peer', 'at'])}
  DELETE FROM rows WHERE number IN (
    SELECT r.number FROM jsonb_each(NEW.removed) CROSS JOIN rows r ON r.kind = value ->> 0 AND r.id = value ->> 1);`;

/**
 * A commit is one INSERT into a view, which these triggers spread over the tables. As separate statements it would pay
 * a thread hop for each, with the write lock held throughout.
 */
export const commitTriggers = `${commitView}
  CREATE TEMP TRIGGER write_log INSTEAD OF INSERT ON commits BEGIN
    ${refuseIfStale}
    INSERT INTO events (seq, stream, kind, key, record, hash, body)
    SELECT ${fields(0, 4)}, unhex(value ->> 5), CAST(${slice(6)} AS TEXT) FROM jsonb_each(NEW.events);
    ${writeRows}
  END;
  CREATE TEMP TRIGGER write_blobs INSTEAD OF INSERT ON commits WHEN NEW.blobs IS NOT NULL BEGIN
    INSERT INTO blobs (address, media_type, size, state, created_at, used_at)
    SELECT ${fields(0, 2)}, 'uploading', NEW.now, NEW.now FROM jsonb_each(NEW.blobs) WHERE true
    ON CONFLICT (address) DO NOTHING;
    INSERT INTO parts (blob, start, hash, bytes)
    SELECT b.id, value ->> 1, unhex(value ->> 2), ${slice(3)}
    FROM jsonb_each(NEW.parts) CROSS JOIN blobs b ON b.address = value ->> 0 WHERE b.state != 'stored';
    UPDATE blobs SET state = 'stored', used_at = NEW.now
    WHERE address IN (SELECT value ->> 0 FROM jsonb_each(NEW.blobs));
  END;
  CREATE TEMP TRIGGER write_pins INSTEAD OF INSERT ON commits WHEN NEW.pins IS NOT NULL BEGIN
    INSERT INTO pins SELECT ${fields(0, 1)} FROM jsonb_each(NEW.pins) WHERE true ON CONFLICT DO NOTHING;
  END;`;

/** For a replay, which writes nothing but its own copy of the rows. */
export const rowsOnlyTriggers = `${commitView}
  CREATE TEMP TRIGGER write_rows INSTEAD OF INSERT ON commits BEGIN ${refuseIfStale} ${writeRows} END;`;

/**
 * The guard is a value, so it is worked out before any trigger fires. Inside one it would also make SQLite copy each new
 * row through a temporary table, as it does when a statement writes a table that it has read.
 */
const commitStatement = `INSERT INTO commits VALUES (
  ? != coalesce((SELECT max(seq) FROM events), 0)
    OR EXISTS (SELECT 1 ${wrongRows('?')})
    OR EXISTS (SELECT 1 FROM jsonb_each(?) belief WHERE ${keyIsWrong}),
  ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;

/** Texts and bytes end to end. Inside the JSON parameters they would be escaped here and parsed again by SQLite. */
class Packer {
  readonly #buffer: Buffer;
  #used = 0;

  constructor({events, rows, blobs}: Commit) {
    let most = 0;
    for (const {text} of events) most += text.length * 3;
    for (const {text} of rows) most += text.length * 3;
    for (const {bytes} of blobs) most += bytes.length;
    this.#buffer = Buffer.allocUnsafe(most);
  }

  /** Adds the position (from 1, as SQL counts) and the length to `fields`. */
  pack(fields: unknown[], content: string | Buffer): unknown[] {
    const length =
      typeof content === 'string' ? this.#buffer.write(content, this.#used) : content.copy(this.#buffer, this.#used);
    fields.push(this.#used + 1, length);
    this.#used += length;
    return fields;
  }

  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.#used);
  }
}

function* packParts(packer: Packer, blobs: NewBlob[]): Iterable<unknown[]> {
  for (const {address, bytes} of blobs) {
    for (let start = 0; start < bytes.length; start += partBytes) {
      const part = bytes.subarray(start, start + partBytes);
      const hash = part.length === bytes.length ? address.slice('sha256:'.length) : sha256(part);
      yield packer.pack([address, start, hash], part);
    }
  }
}

const listOrNull = (list: unknown[]): string | null => (list.length > 0 ? JSON.stringify(list) : null);

export async function commit(sql: Sql, change: Commit, on?: 'any head'): Promise<Tip | 'stale' | 'busy'> {
  const {base, beliefs, blobs} = change;
  const packer = new Packer(change);
  let {hash} = base;
  const events = change.events.map(({sequence, stream, kind, key, record, text}) => {
    hash = chainHash(hash, text);
    return packer.pack([sequence, stream, kind, key, record, hash], text);
  });
  const packRows = (moves: NewRow['moves']): string | null =>
    listOrNull(change.rows.filter(row => row.moves === moves).map(row => packer.pack(columnsOf(row), row.text)));
  try {
    await sql.all(commitStatement, [
      // Compared with null, the head is never stale.
      on ? null : base.sequence,
      listOrNull(beliefs.rows),
      listOrNull(beliefs.keys),
      listOrNull(events),
      packRows('nothing'),
      packRows('state'),
      packRows('keys'),
      listOrNull(change.removed),
      listOrNull(blobs.map(({address, mediaType, bytes}) => [address, mediaType, bytes.length])),
      listOrNull([...packParts(packer, blobs)]),
      listOrNull(change.pins),
      change.now,
      packer.bytes,
    ]);
  } catch (error) {
    if (isBusy(error)) return 'busy';
    if (error instanceof SqlError && error.message.endsWith(staleMark)) return 'stale';
    throw error;
  }
  return {sequence: base.sequence + events.length, hash};
}
