import {statSync} from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';
import type {Connection} from './connection.js';

/** What SQLite cuts the WAL back to when it starts it anew. A larger one has not been started anew for too long. */
export const walLimitBytes = 32 * 2 ** 20;

export const walSize = (file: string): number => statSync(`${file}-wal`, {throwIfNoEntry: false})?.size ?? 0;

/**
 * SQLite's own checkpoints take no write lock, so while daemons queue for it the WAL never stands still long enough to
 * be started anew. This one takes the lock if it is free; if not, the next commit tries again.
 */
export async function curbWal(writer: Connection, file: string): Promise<void> {
  if (walSize(file) > walLimitBytes) await truncateWal(writer, 0);
}

/** Moves the WAL into the database and empties it. False if other processes were still using it after `withinMs`. */
export async function truncateWal(writer: Connection, withinMs: number): Promise<boolean> {
  const deadline = performance.now() + withinMs;
  for (;;) {
    const [outcome] = await writer.all<{busy: number}>('PRAGMA wal_checkpoint(TRUNCATE)');
    if (outcome?.busy === 0) return true;
    if (performance.now() >= deadline) return false;
    await sleep(2);
  }
}
