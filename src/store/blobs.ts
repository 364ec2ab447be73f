import {sha256} from './digest.js';
import type {Sql} from './sqlite.js';

export interface BlobRecord {
  address: string;
  media_type: string;
  size: number;
  state: 'stored' | 'pruned' | 'shredded';
  created_at: string;
  used_at: string;
}

export interface StoredBlob extends BlobRecord {
  id: number;
  pinned: number;
}

export interface Upload {
  id: string;
  blob: number;
  media_type: string;
  size: number;
  created_at: string;
  chunks: number;
  received: number;
}

export interface Part {
  start: number;
  hash: string;
  bytes: Buffer;
}

/** The statements on blobs, for use inside one transaction. */
export class BlobStatements {
  constructor(private readonly sql: Sql) {}

  find(address: string): Promise<StoredBlob | undefined> {
    return this.sql.first(
      'SELECT *, EXISTS (SELECT 1 FROM pins WHERE address = ?1) AS pinned FROM blobs WHERE address = ?1',
      [address],
    );
  }

  /** The parts that hold the bytes from `from` up to `to`, in order. */
  parts(blob: number, from: number, to: number): Promise<Part[]> {
    return this.sql.all(
      `SELECT start, lower(hex(hash)) AS hash, bytes FROM parts WHERE blob = ?1 AND start < ?3
       AND start >= coalesce((SELECT max(start) FROM parts WHERE blob = ?1 AND start <= ?2), 0) ORDER BY start`,
      [blob, from, to],
    );
  }

  upload(id: string): Promise<Upload | undefined> {
    return this.sql.first(
      'SELECT u.*, media_type, size, created_at FROM uploads u JOIN blobs b ON b.id = blob WHERE u.id = ?',
      [id],
    );
  }

  async beginUpload(id: string, mediaType: string, size: bigint, now: string): Promise<void> {
    await this.sql.all(
      `INSERT INTO blobs (media_type, size, state, created_at, used_at)
       VALUES (?1, CAST(?2 AS INTEGER), 'uploading', ?3, ?3)`,
      [mediaType, String(size), now],
    );
    await this.sql.all('INSERT INTO uploads VALUES (?, last_insert_rowid(), 0, 0)', [id]);
  }

  /** Adds an exported blob, without its parts, under an id of the caller's. */
  async restore(id: number, blob: BlobRecord): Promise<void> {
    const {address, media_type, size, state, created_at, used_at} = blob;
    const values = [id, address, media_type, size, state, created_at, used_at];
    await this.sql.all('INSERT INTO blobs VALUES (?, ?, ?, ?, ?, ?, ?)', values);
  }

  async addPart(blob: number, start: number, bytes: Buffer): Promise<void> {
    await this.sql.all('INSERT INTO parts VALUES (?, ?, unhex(?), ?)', [blob, start, sha256(bytes), bytes]);
  }

  async addChunk({id, blob, received}: Upload, bytes: Buffer): Promise<void> {
    if (bytes.length > 0) await this.addPart(blob, received, bytes);
    await this.sql.all('UPDATE uploads SET chunks = chunks + 1, received = received + ? WHERE id = ?', [
      bytes.length,
      id,
    ]);
  }

  /** The upload becomes the blob at this address, in place of a pruned one. */
  async finishUpload({id, blob}: Upload, address: string, now: string): Promise<void> {
    await this.sql.all('DELETE FROM uploads WHERE id = ?', [id]);
    await this.sql.all(
      "UPDATE OR REPLACE blobs SET address = ?1, state = 'stored', created_at = ?2, used_at = ?2 WHERE id = ?3",
      [address, now, blob],
    );
  }

  async dropUpload({id, blob}: Pick<Upload, 'id' | 'blob'>): Promise<void> {
    await this.sql.all('DELETE FROM uploads WHERE id = ?', [id]);
    await this.#blank(blob);
    await this.sql.all('DELETE FROM blobs WHERE id = ?', [blob]);
  }

  async renew(blob: number, now: string): Promise<void> {
    await this.sql.all('UPDATE blobs SET used_at = ? WHERE id = ?', [now, blob]);
  }

  async pin(address: string, holder: string): Promise<void> {
    await this.sql.all('INSERT INTO pins VALUES (?, ?) ON CONFLICT DO NOTHING', [address, holder]);
  }

  async unpin(address: string, holder: string | undefined): Promise<void> {
    await this.sql.all('DELETE FROM pins WHERE address = ? AND holder = coalesce(?, holder)', [
      address,
      holder ?? null,
    ]);
  }

  async shred(blob: number): Promise<void> {
    await this.#blank(blob);
    await this.sql.all("UPDATE blobs SET state = 'shredded' WHERE id = ?", [blob]);
    if (await this.sql.first("DELETE FROM flags WHERE name = 'parts_moved' RETURNING name")) await this.#rewriteParts();
  }

  /** Deletes the parts of these blobs, and the rows that blanking left. */
  async prune(blobs: readonly number[]): Promise<void> {
    const ids = JSON.stringify(blobs);
    await this.sql.all('DELETE FROM parts WHERE blob IS NULL OR blob IN (SELECT value FROM json_each(?))', [ids]);
    await this.sql.all("INSERT OR IGNORE INTO flags SELECT 'parts_moved' WHERE changes() > 0");
    await this.sql.all("UPDATE blobs SET state = 'pruned' WHERE id IN (SELECT value FROM json_each(?))", [ids]);
  }

  /**
   * Leaves the empty rows to `prune`. A DELETE makes SQLite move the neighbouring rows between pages, which can leave a
   * copy of one in a page's unused space, where blanking it later would not reach.
   */
  async #blank(blob: number): Promise<void> {
    await this.sql.all("UPDATE parts SET blob = NULL, hash = x'', bytes = x'' WHERE blob = ?", [blob]);
  }

  /** Emptying a whole table zeroes each of its pages, and appending moves nothing. */
  #rewriteParts(): Promise<void> {
    return this.sql.exec(`
      CREATE TABLE main.held_parts AS SELECT * FROM parts WHERE blob IS NOT NULL;
      DELETE FROM parts;
      INSERT INTO parts SELECT * FROM held_parts;
      DROP TABLE held_parts;`);
  }
}

export interface BlobTable {
  read<T>(work: (statements: BlobStatements) => Promise<T>): Promise<T>;
  write<T>(work: (statements: BlobStatements) => Promise<T>): Promise<T>;
  /** Empties the WAL, where deleted bytes linger. False if another process's snapshot kept it from that. */
  truncateWal(): Promise<boolean>;
}
