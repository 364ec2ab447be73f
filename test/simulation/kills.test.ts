import test from 'ava';
import {killAndCheck} from '../soak/kills.js';

test('after real kills under load, nothing acknowledged is lost, done twice or left open', async t => {
  const figures = await killAndCheck(t, 6, 1);

  t.true(figures['runs recovered'] > 0);
});
