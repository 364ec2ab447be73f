import test from 'ava';
import {Git} from '../../src/workspace/git.js';
import {gitEnv, scratchRepository} from '../support/git.js';

test('a git command that hangs is stopped at its time limit', async t => {
  const git = new Git(scratchRepository(), gitEnv, {settings: ['alias.hang=!sleep 60'], timeoutMs: 100});
  await t.throwsAsync(git.run(['hang']), {message: /^git hang took over 100 ms/});
});
