import {existsSync} from 'node:fs';
import {rm} from 'node:fs/promises';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import type {Environment} from '../process/spawn.js';
import {Git} from './git.js';
import {findRegistration} from './registration.js';

export interface Repository {
  root: string;
  /** The path from `root` to the folder that was asked about: empty, or ending in a slash. */
  prefix: string;
  baseSha: string;
  /** Whether the checkout has changes that a worktree would leave out. */
  dirty: boolean;
}

interface NewWorktree {
  root: string;
  path: string;
  branch: string;
  baseSha: string;
  env: Environment;
}

const addTries = 6;

export async function inspectRepository(cwd: string, base: string | undefined, env: Environment): Promise<Repository> {
  const git = new Git(cwd, env);
  const place = await git.attempt(['rev-parse', '--show-toplevel', '--show-prefix']);
  if (place.exitCode !== 0)
    throw new Error(`A worktree needs a git work tree, and ${cwd} is not in one: ${place.complaint}`);
  const [root = '', prefix = ''] = place.stdout.toString().split('\n');

  const revision = base ?? 'HEAD';
  const [baseSha, status] = await Promise.all([
    git.commitOf(revision),
    git.run(['status', '--porcelain'], {maxBytes: 0}),
  ]);
  if (baseSha) return {root, prefix, baseSha, dirty: status.stdout.length > 0};
  if (revision === 'HEAD') throw new Error(`${root} has no commit to start a worktree from: make one first`);
  throw new Error(`base ${JSON.stringify(revision)} is not a commit in ${root}`);
}

/** Safe to repeat after a crash at any point: a whole worktree is left as it is, and a half-made one is made again. */
export async function createWorktree({root, path, branch, baseSha, env}: NewWorktree): Promise<void> {
  const git = new Git(root, env);
  const registration = await findRegistration(git, path);
  const halfMade = registration?.lock === 'initializing';
  if (registration && !halfMade && existsSync(join(path, '.git'))) return;
  if (halfMade) await rm(path, {recursive: true, force: true});
  if (registration && !existsSync(path)) await rm(registration.folder, {recursive: true, force: true});

  const ref = `refs/heads/${branch}`;
  const existing = await git.commitOf(ref);
  if (!existing) await git.run(['update-ref', '-m', 'roundhouse: start a worktree', ref, baseSha, '']);
  else if ((await git.attempt(['merge-base', '--is-ancestor', baseSha, existing])).exitCode !== 0) {
    throw new Error(`${root} already has a branch ${branch}, and it does not start from ${baseSha}`);
  }
  try {
    await addWorktree(git, path, branch);
  } catch (error) {
    if (!existing) await git.run(['update-ref', '-d', ref, baseSha]);
    throw error;
  }
}

async function addWorktree(git: Git, path: string, branch: string): Promise<void> {
  const args = ['worktree', 'add', '--quiet', '--', path, branch];
  for (let tries = 1; ; tries++) {
    const result = await git.attempt(args);
    if (result.exitCode === 0) return;
    // Git takes no lock here, and dies if it reads the record of a worktree that another git is still writing.
    const raced = /failed to read|could not create directory of|\.lock'|bad object/.test(result.complaint);
    if (!raced || tries === addTries) throw git.failure(args, result);
    await sleep(Math.random() * 20 * 2 ** tries);
  }
}
