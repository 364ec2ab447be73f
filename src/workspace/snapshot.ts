import {existsSync, realpathSync} from 'node:fs';
import {dirname, join} from 'node:path';
import type {Environment} from '../process/spawn.js';

/** The files of a git work tree at one moment, untracked ones included and ignored ones left out. */
export interface Snapshot {
  /** A patch of what has changed since, with paths from the repository's root. Undefined if nothing has. */
  diff(): Promise<Buffer | undefined>;
  dispose(): Promise<void>;
}

function mayBeInRepository(folder: string): boolean {
  return existsSync(join(folder, '.git')) || (dirname(folder) !== folder && mayBeInRepository(dirname(folder)));
}

/** Undefined outside a git work tree, and where git is missing. Writes nothing to the repository. */
export async function snapshot(cwd: string, env: Environment): Promise<Snapshot | undefined> {
  if (!existsSync(cwd) || !mayBeInRepository(realpathSync(cwd))) return undefined;
  const {takeSnapshot} = await import('./git-snapshot.js');
  return takeSnapshot(cwd, env);
}
