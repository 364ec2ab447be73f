import {readdir, readFile, realpath} from 'node:fs/promises';
import {basename, dirname, join, resolve} from 'node:path';
import type {Git} from './git.js';

/** The repository's own record of a worktree. */
export interface Registration {
  folder: string;
  /** The reason given, if it is locked. Git holds the lock `initializing` until the checkout is whole. */
  lock?: string;
}

const read = (file: string): Promise<string | undefined> =>
  readFile(file, 'utf8').then(
    content => content.trim(),
    () => undefined,
  );

/** The real path of something that may not exist. */
const realPlace = (path: string): Promise<string> =>
  realpath(path).catch(async () => join(await realPlace(dirname(path)), basename(path)));

/** Reads the records itself, because `git worktree list` dies on one that is half written. */
export async function findRegistration(repository: Git, path: string): Promise<Registration | undefined> {
  const records = await repository.text(['rev-parse', '--path-format=absolute', '--git-path', 'worktrees']);
  const link = join(await realPlace(path), '.git');
  for (const name of await readdir(records).catch(() => [])) {
    const folder = join(records, name);
    const target = await read(join(folder, 'gitdir'));
    if (target && resolve(folder, target) === link) return {folder, lock: await read(join(folder, 'locked'))};
  }
  return undefined;
}
