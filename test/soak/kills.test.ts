import test from 'ava';
import {killAndCheck} from './kills.js';
import {figure, scaled, seed} from './support.js';

const killsPerStore = 100;

test('after 1,000 kills under load, nothing acknowledged is lost, done twice or left open', async t => {
  const totals: Record<string, number> = {};
  for (let left = scaled(1000); left > 0; left -= killsPerStore) {
    const figures = await killAndCheck(t, Math.min(left, killsPerStore), `${seed} ${left}`);
    for (const [name, value] of Object.entries(figures)) totals[name] = (totals[name] ?? 0) + value;
  }

  for (const [name, value] of Object.entries(totals)) t.log(`${figure(value)} ${name}`);
});
