import {chmodSync, existsSync, mkdirSync, writeFileSync} from 'node:fs';
import {dirname, join, resolve} from 'node:path';
import {messageOf, Refusal} from '../contract/errors.js';
import {BlobStatements} from './blobs.js';
import {check, emptyTip, tipQuery} from './check.js';
import {commit, commitTriggers} from './commit.js';
import {Connection, patiently} from './connection.js';
import {readsOf} from './reads.js';
import {migrate, readVersion, schemaVersion} from './schema.js';
import {type Access, Sql} from './sqlite.js';
import type {Log, Store, Tip, Writer} from './store.js';
import {curbWal, truncateWal, walLimitBytes} from './wal.js';

export const databaseFile = (folder: string): string => join(folder, 'ledger.db');

// `secure_delete` stays on, because bytes that are shredded later may have been staged or moved before.
const writerSettings = `
  PRAGMA synchronous = FULL;
  PRAGMA fullfsync = ON;
  PRAGMA secure_delete = ON;
  PRAGMA temp_store = MEMORY;
  PRAGMA cache_size = -16384;
  PRAGMA wal_autocheckpoint = 4096;
  PRAGMA journal_size_limit = ${walLimitBytes};`;

/** Reads the header, the schema and the end of each table: what can be checked without a scan. */
async function inspect(sql: Sql): Promise<{version: number; tip: Tip}> {
  const version = await readVersion(sql);
  if (version === 0) return {version, tip: emptyTip};
  const tip = await sql.first<Tip>(
    `SELECT sequence, hash FROM (${tipQuery}) WHERE (SELECT max(number) FROM rows) IS NOT 0`,
  );
  return {version, tip: tip ?? emptyTip};
}

/** Opens a connection, and closes it again if `prepare` fails. */
export async function openWith(file: string, access: Access, prepare: (sql: Sql) => Promise<unknown>): Promise<Sql> {
  const sql = await Sql.open(file, access);
  try {
    await patiently(() => prepare(sql));
    return sql;
  } catch (error) {
    await sql.close();
    throw error;
  }
}

/** For the commands that must not make a store where there is none. */
export function existingFile(folder: string): string {
  const file = databaseFile(folder);
  if (existsSync(file)) return file;
  throw new Refusal('not_found', `There is no store at ${file}. Name its folder with --store.`);
}

/** Node's recursive `mkdir` loops for ever where a file system answers ENOENT under a parent that exists. */
function makeWithParents(folder: string): boolean {
  if (existsSync(folder) || dirname(folder) === folder) return false;
  makeWithParents(dirname(folder));
  try {
    mkdirSync(folder, 0o700);
  } catch (error) {
    // Another daemon may have been quicker.
    if (!existsSync(folder)) throw error;
  }
  return true;
}

/** A store inside a repository would otherwise show up in its status, and in every run's diff. */
export function makeFolder(folder: string): void {
  try {
    if (makeWithParents(resolve(folder))) writeFileSync(join(folder, '.gitignore'), '*\n');
  } catch (error) {
    throw new Refusal('storage', `${databaseFile(folder)} cannot be made: ${messageOf(error)}`);
  }
}

/** The writer's connection to a store that is up to date. */
export async function openWriter(folder: string): Promise<{writer: Connection; tip: Tip}> {
  const file = databaseFile(folder);
  makeFolder(folder);
  // A writer that closes folds a leftover WAL into the file, so it must not be the one to find that the store is refused.
  if (existsSync(`${file}-wal`)) await (await openWith(file, 'read', inspect)).close();
  let tip = emptyTip;
  const sql = await openWith(file, 'create', async sql => {
    const found = await inspect(sql);
    tip = found.tip;
    // The folder may be one that others can read. The WAL takes its mode from this file.
    if (found.version === 0) chmodSync(file, 0o600);
    if (found.version < schemaVersion) await migrate(sql);
    await sql.exec(writerSettings + commitTriggers);
  });
  return {writer: new Connection(sql), tip};
}

const writerOn = (sql: Sql): Writer => ({
  check: beliefs => check(sql, beliefs),
  commit: change => commit(sql, change),
});

const logOn = (writer: Connection, file: string): Log => ({
  check: beliefs => writer.use(sql => check(sql, beliefs)),
  commit: change => writer.turn(sql => commit(sql, change)),
  async locked(work) {
    const result = await writer.write(sql => work(writerOn(sql)));
    // The commit is on disk, and must neither wait for this nor fail with it.
    curbWal(writer, file).catch(() => {});
    return result;
  },
});

/** Creates the store if need be. One that is damaged, foreign or newer is refused, and left as it was. */
export async function openStore(folder: string): Promise<Store> {
  const {writer, tip} = await openWriter(folder);
  const reader = new Connection(() => Sql.open(databaseFile(folder), 'read'));
  return {
    openedAt: tip,
    log: logOn(writer, databaseFile(folder)),
    reads: readsOf(reader),
    blobs: {
      read: work => reader.read(sql => work(new BlobStatements(sql))),
      write: work => writer.write(sql => work(new BlobStatements(sql))),
      truncateWal: () => truncateWal(writer, 5000),
    },
    async close() {
      await reader.close();
      // Every commit is safe in the WAL, so a checkpoint that fails loses nothing.
      await truncateWal(writer, 0).catch(() => {});
      await writer.close();
    },
  };
}
