import {chmodSync, existsSync, readFileSync, rmSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {
  commitWorktree,
  createWorktree,
  inspectRepository,
  removeWorktree,
  worktreeKeepReason,
} from '../../src/workspace/worktree.js';
import {commitFiles, gitEnv as env, git, scratchRepository} from '../support/git.js';
import {contentsOf, scratch, writeFiles} from '../support/scratch.js';

function plan(root = scratchRepository({'a.txt': 'a\n', '.gitignore': '*.log\n'}), branch = 'job/one') {
  return {
    root,
    path: join(scratch(), 'not yet/tree'),
    branch,
    baseSha: git(root, 'rev-parse', 'HEAD'),
    message: 'Work',
    env,
  };
}

async function made() {
  const tree = plan();
  await createWorktree(tree);
  return tree;
}

const branches = (root: string) => git(root, 'branch', '--format=%(refname:short)').split('\n');

test('a repository is described from a subfolder', async t => {
  const root = scratchRepository({'sub/a.txt': 'a\n'});
  const clean = {root, prefix: 'sub/', baseSha: git(root, 'rev-parse', 'HEAD'), dirty: false};
  t.deepEqual(await inspectRepository(join(root, 'sub'), undefined, env), clean);
  writeFiles(root, {'new.txt': ''});
  t.deepEqual(await inspectRepository(join(root, 'sub'), 'main', env), {...clean, dirty: true});
});

test('a folder or base that cannot start a worktree is refused with the cause', async t => {
  const [root, unborn] = [scratchRepository(), scratch()];
  git(unborn, 'init');
  await t.throwsAsync(inspectRepository(scratch(), 'HEAD', env), {message: /needs a git work tree/});
  await t.throwsAsync(inspectRepository(unborn, 'HEAD', env), {message: /has no commit/});
  await t.throwsAsync(inspectRepository(root, 'HEAD', {PATH: unborn}), {message: /git was not found/});
  for (const base of ['nope', '--all', '^main']) {
    await t.throwsAsync(inspectRepository(root, base, env), {message: /is not a commit/});
  }
});

test('twelve worktrees are made and committed at once, despite failing hooks, signing and no user name', async t => {
  const root = scratchRepository();
  for (const hook of ['pre-commit', 'post-checkout', 'reference-transaction']) {
    writeFiles(root, {[`.git/hooks/${hook}`]: '#!/bin/sh\nexit 1\n'});
    chmodSync(join(root, '.git/hooks', hook), 0o755);
  }
  git(root, 'config', 'commit.gpgSign', 'true');
  await Promise.all(
    Array.from({length: 12}, (_, n) => plan(root, `job/${n}`)).map(async tree => {
      await createWorktree(tree);
      writeFiles(tree.path, {'own.txt': tree.branch});
      const {headSha, changed} = await commitWorktree(tree);
      t.deepEqual([changed, git(root, 'show', `${headSha}:own.txt`)], [true, tree.branch]);
    }),
  );
  t.is(branches(root).length, 13);
  t.is(git(root, 'status', '--porcelain'), '');
});

test('a worktree that cannot be made leaves no branch, and spares what was in its way', async t => {
  const tree = plan();
  writeFiles(tree.path, {'mine.txt': 'mine'});
  await t.throwsAsync(createWorktree(tree), {message: /already exists/});
  t.deepEqual(branches(tree.root), ['main']);
  t.deepEqual(contentsOf(tree.path), {'mine.txt': 'mine'});
});

test('making a worktree again keeps its work, finishes a half-made one and restores a deleted one', async t => {
  const tree = await made();
  const read = () => readFileSync(join(tree.path, 'a.txt'), 'utf8');
  writeFiles(tree.root, {'.git/worktrees/tree/locked': 'initializing\n', '.git/worktrees/tree/commondir': ''});
  rmSync(join(tree.path, 'a.txt'));
  await createWorktree(tree);
  t.is(read(), 'a\n');

  writeFiles(tree.path, {'a.txt': 'work\n'});
  await createWorktree(tree);
  t.is(read(), 'work\n');

  await commitWorktree(tree);
  rmSync(tree.path, {recursive: true});
  await createWorktree(tree);
  t.is(read(), 'work\n');
});

test('with nothing new there is no commit', async t => {
  const tree = await made();
  t.deepEqual(await commitWorktree(tree), {headSha: tree.baseSha, changed: false});
  const own = commitFiles(tree.path, {'b.txt': 'b\n'});
  t.deepEqual(await commitWorktree(tree), {headSha: own, changed: false});
});

test('commits that an engine made away from the branch join its history', async t => {
  const tree = await made();
  const onBranch = commitFiles(tree.path, {'b.txt': 'b\n'});
  git(tree.path, 'checkout', '--detach', tree.baseSha);
  const detached = commitFiles(tree.path, {'c.txt': 'c\n'});
  writeFiles(tree.path, {'d.txt': 'd\n'});

  await commitWorktree(tree);

  t.is(git(tree.root, 'log', '-1', '--format=%P', tree.branch), `${onBranch} ${detached}`);
  t.is(git(tree.path, 'status', '--short', '--branch'), `## ${tree.branch}`);
});

test('a worktree that lost its .git never commits to a repository around it', async t => {
  const outer = scratchRepository();
  const tree = {...plan(), path: join(outer, 'tree')};
  await createWorktree(tree);
  rmSync(join(tree.path, '.git'));
  const before = contentsOf(outer);
  await t.throwsAsync(commitWorktree(tree), {message: /not a git repository/});
  t.deepEqual(contentsOf(outer), before);
});

const keeps = test.macro(async (t, change: (path: string) => unknown, reason: RegExp) => {
  const tree = await made();
  change(tree.path);
  const before = contentsOf(tree.path);
  t.regex((await worktreeKeepReason({...tree, ignored: true}))!, reason);
  await t.throwsAsync(removeWorktree(tree), {message: reason});
  t.deepEqual(contentsOf(tree.path), before);
});

function addHiddenUntrackedFile(path: string) {
  git(path, 'config', 'status.showUntrackedFiles', 'no');
  writeFiles(path, {'new.txt': ''});
}

function commitDetached(path: string) {
  git(path, 'checkout', '--detach');
  commitFiles(path, {'b.txt': 'b\n'});
}

function editOverlookedFile(path: string) {
  git(path, 'update-index', '--assume-unchanged', 'a.txt');
  writeFiles(path, {'a.txt': 'edited\n'});
}

function commitNestedRepository(path: string) {
  git(path, 'clone', scratchRepository(), 'nested');
  commitFiles(path, {});
}

test('a worktree with untracked files that git status hides is kept', keeps, addHiddenUntrackedFile, /new\.txt/);
test('a worktree with a detached commit is kept', keeps, commitDetached, /on no branch/);
test('a worktree with an edit that git overlooks is kept', keeps, editOverlookedFile, /overlook changes to a\.txt/);
test('a worktree with a nested repository is kept', keeps, commitNestedRepository, /holds the repository nested/);
test('a locked worktree is kept', keeps, path => git(path, 'worktree', 'lock', '.'), /locked/);

test('a finished worktree goes, its ignored files only when asked, and its branch stays', async t => {
  const tree = await made();
  writeFiles(tree.path, {'b.txt': 'b\n', 'run.log': ''});
  await commitWorktree(tree);
  t.is(await worktreeKeepReason({...tree, ignored: false}), 'it has ignored files, such as run.log');
  t.is(await worktreeKeepReason({...tree, ignored: true}), undefined);
  await removeWorktree(tree);
  await removeWorktree(tree);
  t.false(existsSync(tree.path));
  t.is(git(tree.root, 'show', `${tree.branch}:b.txt`), 'b');
});

test('a worktree is removed whole or not at all', async t => {
  const tree = await made();
  writeFiles(tree.path, {'cache/x.log': ''});
  chmodSync(join(tree.path, 'cache'), 0o555);
  const before = contentsOf(tree.path);
  // The superuser may remove a read-only folder.
  if (process.getuid!() === 0) return t.notThrowsAsync(removeWorktree(tree));
  t.teardown(() => chmodSync(join(tree.path, 'cache'), 0o755));
  await t.throwsAsync(removeWorktree(tree), {message: /was not removed: EACCES/});
  t.deepEqual(contentsOf(tree.path), before);
});
