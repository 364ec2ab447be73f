import test from 'ava';
import {simulate} from './simulate.js';

test('simulated histories break no invariant, and a seed alone gives the same log again', async t => {
  const [all, again] = await simulate({first: 1, count: 40}, {first: 31, count: 10});

  t.deepEqual(all.failures, []);
  t.deepEqual(again.heads, all.heads.slice(-10));
  t.is(new Set(all.heads).size, 40);
  for (const reached of ['crash before a commit', 'crash after a commit', 'failed write', 'run ended: daemon_died']) {
    t.true(all.counts[reached] > 0, reached);
  }
});
