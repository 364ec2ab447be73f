import {setTimeout as sleep} from 'node:timers/promises';
import type {Connection} from './connection.js';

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
