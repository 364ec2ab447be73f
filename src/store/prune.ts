import {setTimeout as sleep} from 'node:timers/promises';
import {BlobStatements} from './blobs.js';
import type {Connection} from './connection.js';
import type {Sql} from './sqlite.js';

export interface Tally {
  count: number;
  bytes: number;
}

// Each hold of the write lock is short, with a pause after it in which waiting daemons get their turn.
const stepBlobs = 512;
const stepBytes = 16 * 2 ** 20;
const stepPages = 2048;
const pauseMs = 5;

/** The sessions and jobs in use (?1 is the cutoff), or with an event after ?2. */
const streamsInUse = `
  SELECT stream FROM rows WHERE kind IN ('session', 'job') AND ?2 = 0 AND (
    at >= ?1 OR state IN ('running', 'waiting', 'working', 'input_required') OR json_array_length(body, '$.queue') > 0)
  UNION SELECT stream FROM events WHERE kind IN ('session', 'job') AND ?2 > 0 AND seq > ?2`;

/** Their blobs' addresses, and the ids that the evidence of their runs is correlated by. */
const keepContent = `
  INSERT OR IGNORE INTO kept
  SELECT atom FROM events e, json_tree(e.body)
  WHERE e.stream IN (${streamsInUse}) AND (e.seq > ?2 OR e.stream NOT IN kept_streams)
    AND (atom GLOB 'sha256:*' OR json_tree.key IN ('aggregate_id', 'runId', 'attemptId'))`;

/** The daemon's own evidence goes with its session. What a client's evidence or record names stays. */
const keepReferences = `
  INSERT OR IGNORE INTO kept
  SELECT value FROM events e,
    json_each(json_extract(e.body, '$.payload.ref', '$.payload.digest', '$.payload.payload_ref.digest'))
  WHERE e.kind IN ('evidence', 'ingested_record') AND e.seq > ? AND value GLOB 'sha256:*'
    AND (e.body ->> '$.origin.system' != 'roundhouse' OR e.body ->> '$.correlation_id' IN kept)`;

const nextCandidates = `
  SELECT id, size FROM (
    SELECT *, sum(size) OVER (ORDER BY id) - size AS earlier FROM (
      SELECT id, size FROM blobs
      WHERE id > ? AND state = 'stored' AND used_at < ? AND address NOT IN kept
        AND NOT EXISTS (SELECT 1 FROM pins WHERE pins.address = blobs.address)
      ORDER BY id LIMIT ${stepBlobs})
  ) WHERE earlier < ${stepBytes} ORDER BY id`;

/** Removes content beside running daemons. A dry run takes no lock and only counts. */
export class Pruner {
  /** `kept` is up to date with the log through this sequence. */
  #seen = 0;

  constructor(
    private readonly writer: Connection,
    private readonly dryRun: boolean,
  ) {}

  /** Prunes the blobs last used before `cutoff` that nothing keeps. Each leaves its address behind, for `verify`. */
  async blobs(cutoff: string): Promise<Tally> {
    await this.writer.use(sql =>
      sql.exec(`
        PRAGMA temp_store = FILE;
        CREATE TEMP TABLE kept (name TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE TEMP TABLE kept_streams (stream INTEGER PRIMARY KEY);`),
    );
    await this.writer.read(sql => this.#keep(sql, cutoff));
    const tally = {count: 0, bytes: 0};
    for (let after = 0; ; ) {
      const pruned = await this.#step(sql => this.#pruneNext(sql, after, cutoff));
      if (pruned.length === 0) return tally;
      for (const {id, size} of pruned) {
        tally.count++;
        tally.bytes += size;
        after = id;
      }
    }
  }

  /** Drops the uploads begun before `cutoff`. */
  async uploads(cutoff: string): Promise<Tally> {
    const lapsed = await this.writer.all<{id: string; received: number}>(
      'SELECT u.id, received FROM uploads u JOIN blobs b ON b.id = blob WHERE created_at <= ?',
      [cutoff],
    );
    for (const {id} of this.dryRun ? [] : lapsed) {
      await this.#step(async sql => {
        const table = new BlobStatements(sql);
        const upload = await table.upload(id);
        if (upload) await table.dropUpload(upload);
      });
    }
    return {count: lapsed.length, bytes: lapsed.reduce((sum, {received}) => sum + received, 0)};
  }

  /** Gives free pages back to the file system. VACUUM would need the lock throughout, and the store's size in space. */
  async shrink(): Promise<void> {
    await this.#step(sql => new BlobStatements(sql).prune([]));
    const [free] = await this.writer.all<{freelist_count: number}>('PRAGMA freelist_count');
    for (let left = free?.freelist_count ?? 0; left > 0; left -= stepPages) {
      await this.#step(sql => sql.exec(`PRAGMA incremental_vacuum(${stepPages})`));
    }
  }

  async #step<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    if (this.dryRun) return this.writer.read(work);
    await sleep(pauseMs);
    return this.writer.write(work);
  }

  async #keep(sql: Sql, cutoff: string): Promise<void> {
    await sql.all(keepContent, [cutoff, this.#seen]);
    await sql.all(`INSERT OR IGNORE INTO kept_streams ${streamsInUse}`, [cutoff, this.#seen]);
    await sql.all(keepReferences, [this.#seen]);
    this.#seen = (await sql.first<{head: number}>('SELECT max(seq) AS head FROM events'))?.head ?? 0;
  }

  async #pruneNext(sql: Sql, after: number, cutoff: string): Promise<{id: number; size: number}[]> {
    // A session may have come back to life since the last step.
    await this.#keep(sql, cutoff);
    const candidates = await sql.all<{id: number; size: number}>(nextCandidates, [after, cutoff]);
    if (!this.dryRun) await new BlobStatements(sql).prune(candidates.map(({id}) => id));
    return candidates;
  }
}
