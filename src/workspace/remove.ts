import {constants, existsSync} from 'node:fs';
import {access, readdir} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import type {Environment} from '../process/spawn.js';
import {gitInWorktree} from './commit.js';
import {Git} from './git.js';
import {findRegistration} from './registration.js';

interface Worktree {
  root: string;
  path: string;
  env: Environment;
}

/** Why removing the worktree could lose work, if it could. With `ignored`, its ignored files may go. */
export async function worktreeKeepReason(worktree: Worktree & {ignored?: boolean}): Promise<string | undefined> {
  const {root, path, ignored = false, env} = worktree;
  if (!existsSync(path)) return undefined;
  try {
    const registration = await findRegistration(new Git(root, env), path);
    if (!registration) return `it is not a worktree of ${root}`;
    if (registration.lock !== undefined) return 'it is locked';
    const git = gitInWorktree(path, env);
    return (await unsavedFiles(git, ignored)) ?? (await unsavedCommits(git)) ?? (await hiddenWork(git, path));
  } catch (error) {
    return `it could not be checked: ${(error as Error).message}`;
  }
}

async function unsavedFiles(git: Git, ignored: boolean): Promise<string | undefined> {
  const status = await git.text(['status', '--porcelain', '--ignore-submodules=none', '--ignored']);
  const lines = status.split('\n').filter(Boolean);
  const unsaved = lines.find(line => !line.startsWith('!!'));
  if (unsaved) return `it has uncommitted changes, such as ${unsaved.slice(3)}`;
  return lines[0] && !ignored ? `it has ignored files, such as ${lines[0].slice(3)}` : undefined;
}

async function unsavedCommits(git: Git): Promise<string | undefined> {
  const stray = await git.text(['rev-list', '--max-count=1', 'HEAD', '--not', '--branches', '--']);
  return stray ? `its commit ${stray} is on no branch` : undefined;
}

/** What `git status` is silent about: a nested repository's history, and files that git was told not to look at. */
async function hiddenWork(git: Git, path: string): Promise<string | undefined> {
  for (const entry of (await git.text(['ls-files', '-z', '-v', '--stage'])).split('\0')) {
    const file = entry.slice(entry.indexOf('\t') + 1);
    if (entry.startsWith('160000', 2) && existsSync(join(path, file, '.git'))) return `it holds the repository ${file}`;
    if (/^[a-zS]/.test(entry) && existsSync(join(path, file))) return `git was told to overlook changes to ${file}`;
  }
  return undefined;
}

/** Never by force, and the branch stays. Does nothing if the worktree is already gone. */
export async function removeWorktree(worktree: Worktree): Promise<void> {
  const {root, path, env} = worktree;
  const reason = await worktreeKeepReason({...worktree, ignored: true});
  if (reason) throw new Error(`${path} was not removed: ${reason}`);
  const git = new Git(root, env);
  if (existsSync(path)) {
    // Git deletes what it can before it meets a folder that it may not change, and then forgets the worktree.
    await Promise.all([access(dirname(path), constants.W_OK), checkRemovable(path)]).catch((error: Error) => {
      throw new Error(`${path} was not removed: ${error.message}`);
    });
  } else if (!existsSync(root) || !(await findRegistration(git, path))) return;
  await git.run(['worktree', 'remove', '--', path]);
}

async function checkRemovable(folder: string): Promise<void> {
  await access(folder, constants.W_OK | constants.X_OK);
  for (const entry of await readdir(folder, {withFileTypes: true})) {
    if (entry.isDirectory()) await checkRemovable(join(folder, entry.name));
  }
}
