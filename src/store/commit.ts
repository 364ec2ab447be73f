import {keyIsWrong, wrongRows} from './check.js';
import {chainHash, sha256} from './digest.js';
import {bodyText, columnsOf} from './row-text.js';
import {isBusy, type Sql, SqlError} from './sqlite.js';
import {type Commit, type NewBlob, type NewRow, partBytes, type Tip} from './store.js';

type Lists = Partial<Record<NewRow['moves'] | 'events' | 'removed' | 'blobs' | 'parts' | 'pins', unknown[]>>;

const staleMark = 'stale beliefs';

/** The fields `from` to `to` of the JSON array that `jsonb_each` is at. */
const fields = (from: number, to: number): string =>
  Array.from({length: to - from + 1}, (_, index) => `value ->> ${from + index}`).join(', ');

/** The bytes whose position and length are the fields `at` and `at + 1`. */
const slice = (at: number): string => `substr(NEW.bytes, ${fields(at, at + 1)})`;

/** `lists` is an object of arrays. Leaving out an empty one spares its trigger. */
const commitView = 'CREATE TEMP VIEW commits (stale, lists, bytes) AS SELECT 0, 0, 0;';

const each = (list: keyof Lists): string => `jsonb_each(NEW.lists, '$.${list}')`;

/** A statement costs several microseconds even when it finds nothing to do. */
const trigger = (list: keyof Lists, statements: string): string =>
  `CREATE TEMP TRIGGER write_${list} INSTEAD OF INSERT ON commits
   WHEN NOT NEW.stale AND json_type(NEW.lists, '$.${list}') IS NOT NULL BEGIN ${statements} END;`;

/** SQLite rewrites the index entries of every column that an update names, and each lies on a page of its own. */
function upsertRows(list: NewRow['moves'], indexed: string[]): string {
  const columns = ['version', 'stream', 'changed', 'borrowed', 'body', ...indexed];
  return trigger(
    list,
    `INSERT INTO rows (kind, id, project, version, stream, changed, state, parent, peer, at, borrowed, body)
     SELECT ${fields(0, 10)}, CAST(${slice(11)} AS TEXT) FROM ${each(list)} WHERE true
     ON CONFLICT (kind, id) DO UPDATE SET ${columns.map(column => `${column} = excluded.${column}`).join(', ')};`,
  );
}

const removeRows = `DELETE FROM rows WHERE number IN (
  SELECT r.number FROM ${each('removed')} CROSS JOIN rows r ON r.kind = value ->> 0 AND r.id = value ->> 1);`;

const addEvents = `INSERT INTO events (seq, stream, kind, key, record, hash, body)
  SELECT ${fields(0, 4)}, unhex(value ->> 5), CAST(${slice(6)} AS TEXT) FROM ${each('events')};`;

const addBlobs = `
  INSERT INTO blobs (address, media_type, size, state, created_at, used_at)
  SELECT ${fields(0, 2)}, 'uploading', value ->> 3, value ->> 3 FROM ${each('blobs')} WHERE true
  ON CONFLICT (address) DO UPDATE SET used_at = excluded.used_at;
  INSERT INTO parts (blob, start, hash, bytes)
  SELECT b.id, value ->> 1, unhex(value ->> 2), ${slice(3)}
  FROM ${each('parts')} CROSS JOIN blobs b ON b.address = value ->> 0 WHERE b.state != 'stored';
  UPDATE blobs SET state = 'stored' WHERE address IN (SELECT value ->> 0 FROM ${each('blobs')});`;

const addPins = `INSERT INTO pins SELECT ${fields(0, 1)} FROM ${each('pins')} WHERE true ON CONFLICT DO NOTHING;`;

const refuseIfStale = `CREATE TEMP TRIGGER refuse_stale INSTEAD OF INSERT ON commits WHEN NEW.stale
  BEGIN SELECT RAISE(ABORT, '${staleMark}'); END;`;

const writeRows = [
  upsertRows('nothing', []),
  upsertRows('state', ['state']),
  upsertRows('keys', ['project', 'state', 'parent', 'peer', 'at']),
  trigger('removed', removeRows),
].join('');

/**
 * A commit is one INSERT into a view, which these triggers spread over the tables. As separate statements it would pay
 * a thread hop for each, with the write lock held throughout.
 */
export const commitTriggers = [
  commitView,
  trigger('events', addEvents),
  writeRows,
  trigger('blobs', addBlobs),
  trigger('pins', addPins),
  refuseIfStale,
].join('');

/** For a replay, which writes nothing but its own copy of the rows. */
export const rowsOnlyTriggers = commitView + writeRows + refuseIfStale;

/**
 * The guard is a value, so it is worked out before any trigger fires. Inside one it would also make SQLite copy each new
 * row through a temporary table, as it does when a statement writes a table that it has read.
 */
const commitStatement = `INSERT INTO commits VALUES (
  ? NOT IN ('any', CAST(coalesce((SELECT max(seq) FROM events), 0) AS TEXT))
    OR EXISTS (SELECT 1 ${wrongRows('?')})
    OR EXISTS (SELECT 1 FROM jsonb_each(?) belief WHERE ${keyIsWrong}),
  jsonb(?), ?)`;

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

  /** Where the next content will lie, counting from 1 as SQL does. */
  get next(): number {
    return this.#used + 1;
  }

  /** Gives its length in bytes. */
  add(content: string | Buffer): number {
    const length =
      typeof content === 'string' ? this.#buffer.write(content, this.#used) : content.copy(this.#buffer, this.#used);
    this.#used += length;
    return length;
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
      yield [address, start, hash, packer.next, packer.add(part)];
    }
  }
}

const unlessEmpty = (list: unknown[]): unknown[] | undefined => (list.length > 0 ? list : undefined);

export async function commit(sql: Sql, change: Commit, on?: 'any head'): Promise<Tip | 'stale' | 'busy'> {
  const {base, beliefs, blobs, now} = change;
  const packer = new Packer(change);
  let {hash} = base;
  const events = change.events.map(({sequence, stream, kind, key, record, text}) => {
    hash = chainHash(hash, text);
    return [sequence, stream, kind, key, record, hash, packer.next, packer.add(text)];
  });
  const lists: Lists = {events, removed: unlessEmpty(change.removed), pins: unlessEmpty(change.pins)};
  for (const row of change.rows) {
    lists[row.moves] ??= [];
    lists[row.moves]?.push(columnsOf(row, packer.next, packer.add(bodyText(row))));
  }
  if (blobs.length > 0) {
    lists.blobs = blobs.map(({address, mediaType, bytes}) => [address, mediaType, bytes.length, now]);
    lists.parts = [...packParts(packer, blobs)];
  }
  try {
    // The driver binds a string several times faster than a number or null.
    await sql.all(commitStatement, [
      on ? 'any' : String(base.sequence),
      JSON.stringify(beliefs.rows),
      JSON.stringify(beliefs.keys),
      JSON.stringify(lists),
      packer.bytes,
    ]);
  } catch (error) {
    if (isBusy(error)) return 'busy';
    if (error instanceof SqlError && error.message.endsWith(staleMark)) return 'stale';
    throw error;
  }
  return {sequence: base.sequence + events.length, hash};
}
