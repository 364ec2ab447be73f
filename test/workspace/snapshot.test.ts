import {chmodSync, existsSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {diffLimits} from '../../src/workspace/git-snapshot.js';
import {snapshot} from '../../src/workspace/snapshot.js';
import {commitFiles, git, gitEnv, scratchRepository} from '../support/git.js';
import {contentsOf, scratch, writeFiles} from '../support/scratch.js';

async function diffOf(cwd: string, change: () => unknown, env: Record<string, string | undefined> = gitEnv) {
  const before = (await snapshot(cwd, env))!;
  change();
  const diff = await before.diff();
  await before.dispose();
  return diff;
}

const filesIn = (diff?: Buffer) => [...String(diff).matchAll(/^diff --git a\/(\S+)/gm)].map(match => match[1]);

test('there is no snapshot outside a work tree, or without git', async t => {
  t.is(await snapshot(scratch(), gitEnv), undefined);
  t.is(await snapshot(scratch({'.git': 'not a link'}), gitEnv), undefined);
  t.is(await snapshot(scratchRepository(), {PATH: scratch()}), undefined);
});

test('changes made before the snapshot, and ignored files, are no diff', async t => {
  const repository = scratchRepository({'a.txt': 'a\n', '.gitignore': '*.log\n'});
  writeFiles(repository, {'a.txt': 'edited\n', 'new.txt': 'new\n'});
  t.is(await diffOf(repository, () => writeFiles(repository, {'run.log': 'x', 'new.txt': 'new\n'})), undefined);
});

test('the patch repeats edits, deletions, binary files and odd names, and leaves .git as it was', async t => {
  const files = {'a.txt': 'a\n', 'gone.txt': 'gone\n'};
  const [repository, twin] = [scratchRepository(files), scratchRepository(files)];
  for (const folder of [repository, twin]) writeFiles(folder, {'draft.txt': 'one\n'});
  const inside = contentsOf(join(repository, '.git'));
  const changes = {'a.txt': 'b\n', 'draft.txt': 'two\n', 'bin/-é "x"\n*': Buffer.from([0, 255, 10, 0])};

  const patch = await diffOf(repository, () => {
    writeFiles(repository, changes);
    rmSync(join(repository, 'gone.txt'));
  });

  git(twin, 'apply', join(scratch({patch: patch!}), 'patch'));
  for (const name of Object.keys(changes))
    t.deepEqual(readFileSync(join(twin, name)), readFileSync(join(repository, name)));
  t.false(existsSync(join(twin, 'gone.txt')));
  t.deepEqual(contentsOf(join(repository, '.git')), inside);
});

test('work that the engine committed is in the diff', async t => {
  const repository = scratchRepository();
  t.deepEqual(filesIn(await diffOf(repository, () => commitFiles(repository, {'b.txt': 'b\n'}))), ['b.txt']);
});

test('a repository with no commit has a diff', async t => {
  const repository = scratch();
  git(repository, 'init');
  t.deepEqual(filesIn(await diffOf(repository, () => writeFiles(repository, {'a.txt': 'a\n'}))), ['a.txt']);
});

test('from a link to a subfolder, the diff covers the whole repository', async t => {
  const repository = scratchRepository({'deep/er/a.txt': 'a\n', 'same.txt': 's\n'});
  const link = join(scratch(), 'link');
  symlinkSync(join(repository, 'deep/er'), link);
  const diff = await diffOf(link, () => writeFiles(repository, {'deep/er/a.txt': 'b\n', 'top.txt': 't\n'}));
  t.deepEqual(filesIn(diff), ['deep/er/a.txt', 'top.txt']);
  t.regex(String(diff), /^-a\n\+b$/m);
});

test('a nested repository with no commit and an unreadable file hide nothing else', async t => {
  const repository = scratchRepository();
  git(repository, 'init', 'nested');
  writeFileSync(join(repository, 'private'), 'x', {mode: 0});
  t.deepEqual(filesIn(await diffOf(repository, () => writeFiles(repository, {'z.txt': 'z\n'}))), ['z.txt']);
});

test("neither the caller's GIT_ variables nor the repository's programs take part", async t => {
  const repository = scratchRepository({'a.txt': 'a\n', '.gitattributes': '* diff=own\n'});
  const hooks = scratch({'post-index-change': '#!/bin/sh\ntouch "$0.ran"\n'});
  const program = join(hooks, 'post-index-change');
  chmodSync(program, 0o755);
  git(repository, 'config', 'core.hooksPath', hooks);
  for (const key of ['core.fsmonitor', 'diff.external', 'diff.own.textconv']) git(repository, 'config', key, program);
  const env = {...gitEnv, GIT_DIR: join(scratchRepository(), '.git'), GIT_EXTERNAL_DIFF: program};

  t.deepEqual(filesIn(await diffOf(repository, () => writeFiles(repository, {'a.txt': 'b\n'}), env)), ['a.txt']);
  t.false(existsSync(`${program}.ran`));
});

test('a patch past the limit becomes a list of files', async t => {
  const repository = scratchRepository();
  const lines = diffLimits.patchBytes / 64;
  const diff = await diffOf(repository, () => writeFiles(repository, {long: `${'x'.repeat(63)}\n`.repeat(lines)}));
  t.is(String(diff), `# The patch is over 8 MiB. Lines added and removed, by file:\n${lines}\t0\tlong\n`);
});

test('a huge file is never read, and is named only if it changed', async t => {
  const repository = scratchRepository();
  writeFiles(repository, {'old.bin': 'x', 'new.bin': 'x'});
  truncateSync(join(repository, 'old.bin'), 2 ** 33);
  const diff = await diffOf(repository, () => {
    truncateSync(join(repository, 'new.bin'), 2 ** 33);
    writeFiles(repository, {'a.txt': 'a\n'});
  });
  t.regex(String(diff), /^# Changed, but past the limits of a diff: "new.bin"\ndiff /);
  t.deepEqual(filesIn(diff), ['a.txt']);
});

test('among too many untracked files, those that changed are named and tracked ones still have a patch', async t => {
  const repository = scratchRepository();
  writeFiles(
    repository,
    Object.fromEntries(Array.from({length: diffLimits.untrackedFiles + 1}, (_, n) => [`m/${n}`, ''])),
  );
  const diff = await diffOf(repository, () => writeFiles(repository, {'m/7': 'edited', 'README.md': 'bye\n'}));
  t.regex(String(diff), /^# Changed, but past the limits of a diff: "m\/7"\ndiff /);
  t.deepEqual(filesIn(diff), ['README.md']);
});
