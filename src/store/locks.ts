import {existsSync} from 'node:fs';
import {isBusy, Sql} from './sqlite.js';

const held = new Set<Sql>();

/**
 * Takes a lock on `file` that the system releases when this process dies, and gives the way to release it sooner.
 * Undefined if another process holds or is probing it. Nothing may open the file through `fs` meanwhile: closing any
 * descriptor drops all of a process's locks on a file.
 */
export async function tryLock(file: string): Promise<(() => Promise<void>) | undefined> {
  const sql = await Sql.open(file, 'create');
  try {
    await sql.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    // The collector would close a connection that nothing refers to, and the lock with it.
    held.add(sql);
  } catch (error) {
    await sql.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
  return async () => {
    if (held.delete(sql)) await sql.close();
  };
}

/** Probes with a read, since two probes that each tried for the lock would take one another for its holder. */
export async function isLockHeld(file: string): Promise<boolean> {
  let sql: Sql | undefined;
  try {
    sql = await Sql.open(file, 'read');
    await sql.exec('PRAGMA schema_version');
    return false;
  } catch (error) {
    if (isBusy(error)) return true;
    if (existsSync(file)) throw error;
    return false;
  } finally {
    await sql?.close();
  }
}
