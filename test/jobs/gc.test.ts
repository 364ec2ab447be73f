import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {script} from '../support/fake.js';
import {git, scratchRepository} from '../support/git.js';
import {rowsOf} from '../support/sessions.js';
import {command, inRepository, runJob} from './support.js';

test('gc removes only the worktrees whose task has ended and whose work is all on a branch', async t => {
  const cwd = scratchRepository({'.gitignore': 'build\n'});
  git(cwd, 'config', 'status.showUntrackedFiles', 'no');
  const daemon = inRepository(t, {cwd});
  const make = async (prompt = script({write: 'work.txt', text: 'saved'})) =>
    (await runJob(daemon, {prompt, worktree: true})).attempts[0];
  const [clean, untracked, detached, ignored, parked] = await Promise.all([
    make(),
    make(),
    make(),
    make(),
    make(script({fail: '429 Too Many Requests'})),
  ]);
  writeFileSync(join(untracked.worktree, 'notes.txt'), 'mine');
  git(detached.worktree, 'checkout', '--detach');
  git(detached.worktree, 'commit', '--allow-empty', '-m', 'On no branch');
  writeFileSync(join(ignored.worktree, 'build'), 'output');
  const present = () => [clean, untracked, detached, ignored, parked].map(({worktree}) => existsSync(worktree));

  t.like(await command(daemon, 'gc', '--dry-run'), {code: 0});
  t.deepEqual(present(), [true, true, true, true, true]);
  t.like(await command(daemon, 'gc'), {code: 0});
  t.deepEqual(present(), [false, true, true, true, true]);
  t.like(await command(daemon, 'gc', '--ignored'), {code: 0});
  t.deepEqual(present(), [false, true, true, false, true]);

  t.is(git(cwd, 'show', `${clean.branch}:work.txt`), 'saved');
  t.is((await rowsOf(daemon, 'worktree')).filter((row: any) => row.released_at).length, 2);
  t.like(await command(daemon, 'verify'), {code: 0});
});
