import {execFileSync} from 'node:child_process';
import {join} from 'node:path';
import {type Files, scratch, writeFiles} from './scratch.js';

/** An environment in which git finds no settings and no user name. */
export const gitEnv = {PATH: process.env.PATH, HOME: scratch(), GIT_CONFIG_NOSYSTEM: '1'};

/** Runs git as a user would, and returns what it printed, less the last newline. */
export function git(cwd: string, ...args: string[]) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  return execFileSync('git', [...identity, ...args], {cwd, env: gitEnv, encoding: 'utf8', stdio: 'pipe'}).trimEnd();
}

export function commitFiles(repository: string, files: Files) {
  writeFiles(repository, files);
  git(repository, 'add', '--all');
  git(repository, 'commit', '--allow-empty', '--message', 'Add files');
  return git(repository, 'rev-parse', 'HEAD');
}

/** A repository with one commit on `main`, no user name, and a space in its path. */
export function scratchRepository(files: Files = {'README.md': 'hello\n'}) {
  const parent = scratch();
  git(parent, 'init', '--initial-branch=main', 'my repo');
  const repository = join(parent, 'my repo');
  commitFiles(repository, files);
  return repository;
}
