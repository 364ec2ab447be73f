import {existsSync} from 'node:fs';
import {Refusal} from '../contract/errors.js';
import type {BlobRecord} from './blobs.js';
import {emptyTip, tipQuery} from './check.js';
import {Connection} from './connection.js';
import {existingFile, openWith} from './open.js';
import {scan} from './pages.js';
import {readVersion} from './schema.js';
import type {Tip} from './store.js';

export interface ScannedEvent {
  sequence: number;
  hash: string;
  text: string;
  /** The indexed columns as JSON: stream, kind, key and record. */
  columns: string;
}

export interface ScannedPart {
  blob: number;
  start: number;
  hash: string;
  bytes: Buffer;
}

type ScannedBlob = BlobRecord & {id: number};

const chunkItems = 512;

/** The whole store as of one moment, read in flat memory while daemons go on writing. */
export class Snapshot {
  private constructor(
    readonly connection: Connection,
    readonly tip: Tip,
  ) {}

  static async open(folder: string): Promise<Snapshot> {
    const file = existingFile(folder);
    // Only a connection that may write clears away the WAL's files, but it would also fold a leftover WAL into the file.
    const sql = await openWith(file, existsSync(`${file}-wal`) ? 'read' : 'write', async sql => {
      if ((await readVersion(sql)) === 0) throw new Refusal('not_found', `${file} is empty.`);
    });
    const connection = new Connection(sql);
    try {
      await connection.use(sql => sql.exec('PRAGMA temp_store = FILE; PRAGMA cache_size = -16384'));
      await connection.all('BEGIN');
      return new Snapshot(connection, (await connection.all<Tip>(tipQuery))[0] ?? emptyTip);
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async *events(): AsyncGenerator<ScannedEvent[]> {
    const chunks = scan<{number: number; line: string}>(this.connection, {
      table: 'events',
      where: last => [last ? ['seq > ?', last.number] : ['true']],
      order: 'seq',
      size: 'octet_length(body)',
      columns: 'lower(hex(hash)) || json_array(stream, kind, key, record) || char(10) || body AS line',
      limit: chunkItems,
    });
    for await (const chunk of chunks) {
      yield chunk.map(({number: sequence, line}) => {
        const hashEnd = line.indexOf('[');
        const columnsEnd = line.indexOf('\n', hashEnd);
        const columns = line.slice(hashEnd, columnsEnd);
        return {sequence, hash: line.slice(0, hashEnd), columns, text: line.slice(columnsEnd + 1)};
      });
    }
  }

  /** Each blob, followed by its parts. Uploads in progress are left out. */
  async *blobs(): AsyncGenerator<ScannedBlob | ScannedPart> {
    const parts = this.#parts();
    let part = (await parts.next()).value;
    const chunks = scan<ScannedBlob>(this.connection, {
      table: 'blobs',
      where: last => [['+address IS NOT NULL'], ['id > ?', last?.id]],
      order: 'id',
      size: 'octet_length(media_type)',
      columns: 't.*',
      limit: chunkItems,
    });
    for await (const chunk of chunks) {
      for (const blob of chunk) {
        yield blob;
        for (; part && part.blob <= blob.id; part = (await parts.next()).value) if (part.blob === blob.id) yield part;
      }
    }
  }

  async *pins(): AsyncGenerator<{address: string; holder: string}[]> {
    for (let last = {address: '', holder: ''}; ; ) {
      const pins = await this.connection.all<typeof last>(
        'SELECT * FROM pins WHERE (address, holder) > (?, ?) ORDER BY address, holder LIMIT ?',
        [last.address, last.holder, chunkItems],
      );
      if (pins.length === 0) return;
      yield pins;
      last = pins.at(-1) ?? last;
    }
  }

  /** Those of the addresses that no blob has, or ever had. */
  async unknown(addresses: readonly string[]): Promise<Set<string>> {
    const found = await this.connection.all<{value: string}>(
      'SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM blobs WHERE address = value)',
      [JSON.stringify(addresses)],
    );
    return new Set(found.map(({value}) => value));
  }

  /** SQLite's first complaint about the file's pages and indexes, if it has one. */
  async fileFault(): Promise<string | undefined> {
    const [result] = await this.connection.all<{integrity_check: string}>('PRAGMA main.integrity_check(1)');
    return result?.integrity_check === 'ok' ? undefined : result?.integrity_check.replaceAll('\n', ' ');
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  async *#parts(): AsyncGenerator<ScannedPart, undefined> {
    const chunks = scan<ScannedPart>(this.connection, {
      table: 'parts',
      where: last => [last ? ['(blob, start) > (?, ?)', last.blob, last.start] : ['blob IS NOT NULL']],
      order: 'blob, start',
      size: 'length(bytes)',
      columns: 'blob, start, lower(hex(hash)) AS hash, bytes',
      limit: chunkItems,
    });
    for await (const chunk of chunks) yield* chunk;
  }
}

export async function withSnapshot<T>(folder: string, use: (snapshot: Snapshot) => Promise<T>): Promise<T> {
  const snapshot = await Snapshot.open(folder);
  try {
    return await use(snapshot);
  } finally {
    await snapshot.close();
  }
}
