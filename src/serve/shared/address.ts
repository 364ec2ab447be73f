import {lstatSync, mkdirSync, realpathSync, statSync} from 'node:fs';
import {join} from 'node:path';
import {sha256} from '../../store/digest.js';
import {makeFolder} from '../../store/open.js';

/** Whoever owned the folder could pose as the daemon, and be handed the client's environment. */
export function ensurePrivate(folder: string): void {
  mkdirSync(folder, {recursive: true, mode: 0o700});
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0) return;
  throw new Error(`${folder} must be a folder of your own, with mode 0700, to hold the daemon's socket. Remove it.`);
}

/**
 * Where a store's daemon listens. Not in the store, since Node silently cuts a long socket path, nor under TMPDIR, which
 * differs from client to client. The inode tells a store from a deleted one whose daemon is still up.
 */
export function socketPath(store: string): string {
  const folder = `/tmp/roundhouse-${process.getuid?.()}`;
  ensurePrivate(folder);
  makeFolder(store);
  const identity = `${realpathSync.native(store)}\0${statSync(store, {bigint: true}).ino}`;
  return join(folder, `${sha256(identity).slice(0, 32)}.sock`);
}
