import {createHash} from 'node:crypto';
import {join} from 'node:path';
import type {ExecutionContext} from 'ava';
import type {Change, Ledger, Transaction} from '../../src/ledger/ledger.js';
import {type LedgerOptions, openLedger} from '../../src/ledger/open.js';
import {Sql} from '../../src/store/sqlite.js';
import {scratch} from '../support/scratch.js';

export const author = {project_id: 'default', actor: {kind: 'operator'}};

export const range = (count: number, from = 0) => Array.from({length: count}, (_, index) => from + index);

export const addressOf = (content: string | Buffer) => `sha256:${createHash('sha256').update(content).digest('hex')}`;

export async function open(t: ExecutionContext, options: Partial<LedgerOptions> = {}) {
  const ledger = await openLedger({...options, folder: options.folder ?? scratch()});
  t.teardown(() => ledger.close(0));
  return ledger;
}

export const createTask = (ledger: Ledger, id: string, title?: string) =>
  ledger.run(tx => tx.command(author, {type: 'create_task', task_id: id, title}));

export const envelope = (key: string, payload: any) => ({
  ...author,
  command_id: key,
  command_type: payload.type,
  schema_version: 1,
  issued_at: '2030-01-01T00:00:00Z',
  origin: {system: 'test'},
  idempotency_key: key,
  payload,
});

export function appendFact(tx: Transaction, sessionId: string, type: string, payload: object) {
  const version = (tx.get('session', sessionId)?.version ?? 0) + 1;
  return tx.append({
    ...author,
    aggregate_type: 'session',
    aggregate_id: sessionId,
    aggregate_version: version,
    event_type: type,
    occurred_at: tx.now,
    origin: {system: 'test'},
    payload: {id: `${sessionId}-${version}`, ...payload},
  });
}

export function createSession(tx: Transaction, sessionId: string) {
  const config = {profileId: 'shell', approvals: 'ask'};
  return appendFact(tx, sessionId, 'session_created', {record: 0, cwd: '/', taskId: 't', config, overrides: {}});
}

/** A fact with this content. */
export const say = (tx: Transaction, sessionId: string, text: string, more = {}) =>
  appendFact(tx, sessionId, 'plan_changed', {content: tx.putBlob(text, 'text/plain'), ...more});

export async function upload(ledger: Ledger, content: string | Buffer) {
  const bytes = Buffer.from(content);
  const id = await ledger.blobs.begin('text/plain', BigInt(bytes.length));
  for (let start = 0, sequence = 0; start < bytes.length; start += 700_000, sequence++) {
    await ledger.blobs.chunk(id, sequence, bytes.subarray(start, start + 700_000));
  }
  return (await ledger.blobs.commit(id, addressOf(bytes))).descriptor.address;
}

export const nextChange = (ledger: Ledger) =>
  new Promise<Change>(resolve => {
    // The ledger's own timers do not keep a process alive.
    const alive = setInterval(() => {}, 1000);
    const stop = ledger.watch(change => {
      stop();
      clearInterval(alive);
      resolve(change);
    });
  });

/** Runs SQL on a store behind the ledger's back. */
export async function query(folder: string, text: string): Promise<any[]> {
  const sql = await Sql.open(join(folder, 'ledger.db'), 'create');
  return sql.all(text).finally(() => sql.close());
}

/** Takes the store's write lock as another program would, and gives the way to release it. */
export async function holdWriteLock(folder: string) {
  const sql = await Sql.open(join(folder, 'ledger.db'), 'write');
  await sql.exec('PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE');
  return () => sql.close();
}
