import {Refusal} from '../contract/errors.js';
import {inTransaction} from './connection.js';
import type {Sql} from './sqlite.js';

/** "RHSE", in the file's header. */
const applicationId = 0x52485345;

export const rowColumns = `
  number INTEGER PRIMARY KEY,
  kind TEXT NOT NULL,
  id TEXT NOT NULL,
  project TEXT NOT NULL,
  version INTEGER NOT NULL,
  stream INTEGER NOT NULL,
  changed INTEGER NOT NULL,
  state TEXT,
  parent TEXT,
  peer TEXT,
  at TEXT,
  borrowed TEXT,
  body TEXT NOT NULL`;

/** Entry n takes a store from version n to n + 1. One that has been released is never changed. */
const migrations = [
  `CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL,
    kind TEXT NOT NULL,
    key TEXT,
    record INTEGER,
    hash BLOB NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE INDEX events_by_stream ON events (stream);
  CREATE INDEX events_by_kind ON events (kind);
  CREATE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;
  CREATE INDEX events_by_record ON events (stream, record) WHERE record IS NOT NULL;

  CREATE TABLE rows (${rowColumns}) STRICT;
  CREATE UNIQUE INDEX rows_by_id ON rows (kind, id);
  CREATE INDEX rows_by_state ON rows (kind, state, id) WHERE state IS NOT NULL;
  CREATE INDEX rows_by_parent ON rows (kind, parent, id) WHERE parent IS NOT NULL;
  CREATE INDEX rows_by_peer ON rows (kind, peer, id) WHERE peer IS NOT NULL;
  CREATE INDEX rows_by_at ON rows (kind, at DESC, id) WHERE at IS NOT NULL;
  CREATE INDEX rows_by_project ON rows (kind, project, id) WHERE project != 'default';

  CREATE TABLE blobs (
    id INTEGER PRIMARY KEY,
    address TEXT UNIQUE,
    media_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    state TEXT NOT NULL,
    created_at TEXT NOT NULL,
    used_at TEXT NOT NULL
  ) STRICT;
  CREATE TABLE parts (
    blob INTEGER,
    start INTEGER NOT NULL,
    hash BLOB NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE (blob, start)
  ) STRICT;
  CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    blob INTEGER NOT NULL,
    chunks INTEGER NOT NULL,
    received INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE pins (address TEXT NOT NULL, holder TEXT NOT NULL, PRIMARY KEY (address, holder)) STRICT, WITHOUT ROWID;
  CREATE TABLE flags (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;`,
];

export const schemaVersion = migrations.length;

interface Header {
  application: number;
  version: number;
  objects: number;
}

/** The store's version, 0 for an empty file. Refuses a file that this program must not write. */
export async function readVersion(sql: Sql): Promise<number> {
  const header = await sql.first<Header>(
    `SELECT application_id AS application, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS objects
     FROM pragma_application_id, pragma_user_version`,
  );
  if (header?.application === 0 && header.version === 0 && header.objects === 0) return 0;
  if (header?.application !== applicationId) {
    throw new Refusal('storage', `${sql.file} is another program's database. Choose another folder with --store.`);
  }
  if (header.version > schemaVersion) {
    throw new Refusal(
      'storage',
      `${sql.file} is from a newer Roundhouse (format ${header.version}; this one reads ${schemaVersion}). Upgrade Roundhouse.`,
    );
  }
  return header.version;
}

export async function migrate(sql: Sql): Promise<void> {
  // The first two act only on a file that has no table yet.
  await sql.exec('PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL');
  await inTransaction(sql, 'IMMEDIATE', async () => {
    // Read under the lock: another daemon may have migrated since this one looked.
    const pending = migrations.slice(await readVersion(sql));
    if (pending.length === 0) return;
    await sql.exec(`${pending.join('\n')}
      PRAGMA application_id = ${applicationId};
      PRAGMA user_version = ${schemaVersion};`);
  });
}
