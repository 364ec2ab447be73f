import type {Environment} from '../process/spawn.js';
import {Git} from './git.js';

interface Commit {
  path: string;
  branch: string;
  message: string;
  env: Environment;
}

const [name, email] = ['Roundhouse', 'roundhouse@localhost'];
const identity = {GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email};
// The ledger is about to name the commit, so it must be on disk first.
const settings = ['core.fsync=committed', 'core.fsyncMethod=batch'];

/** Git in a worktree. Left to search, it would act on an enclosing repository if the worktree had lost its `.git`. */
export const gitInWorktree = (path: string, env: Environment): Git =>
  new Git(path, env, {env: {GIT_DIR: '.git', GIT_WORK_TREE: '.', ...identity}, settings});

/**
 * Makes the branch hold the worktree's files, and puts HEAD back on it. Commits that the engine made stay in its
 * history, wherever it made them. `changed` says whether this call moved the branch.
 */
export async function commitWorktree({
  path,
  branch,
  message,
  env,
}: Commit): Promise<{headSha: string; changed: boolean}> {
  const git = gitInWorktree(path, env);
  const ref = `refs/heads/${branch}`;
  await git.add(['--all']);
  const [tree, tip, head] = await Promise.all([git.text(['write-tree']), git.commitOf(ref), git.commitOf('HEAD')]);

  const candidates = [...new Set([tip, head])].filter(id => id !== undefined);
  const parents = await independent(git, candidates);
  const [only] = parents.length === 1 ? parents : [];
  const headSha =
    only && tree === (await git.text(['rev-parse', `${only}^{tree}`]))
      ? only
      : await git.text(['commit-tree', '--no-gpg-sign', ...parents.flatMap(id => ['-p', id]), tree], {
          input: `${message.replaceAll('\0', '')}\n`,
        });

  if (headSha !== tip) await git.run(['update-ref', '-m', 'roundhouse: commit a run', ref, headSha, tip ?? '']);
  await git.run(['symbolic-ref', 'HEAD', ref]);
  return {headSha, changed: headSha !== tip};
}

/** Those of the commits that are not in another's history, in the same order. */
async function independent(git: Git, commits: string[]): Promise<string[]> {
  if (commits.length < 2) return commits;
  const kept = await git.text(['merge-base', '--independent', ...commits]);
  return commits.filter(id => kept.includes(id));
}
