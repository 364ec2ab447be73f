import {availableParallelism} from 'node:os';
import test from 'ava';
import {range} from '../ledger/support.js';
import {simulate} from '../simulation/simulate.js';
import {figure, scaled, seed} from './support.js';

test('10,000 simulated histories break no invariant', async t => {
  const count = Math.ceil(scaled(10_000) / availableParallelism());
  const plans = range(availableParallelism()).map(index => ({first: seed + index * count, count}));

  const reports = (await Promise.all(plans.map(plan => simulate(plan)))).flat();

  const totals: Record<string, number> = {};
  for (const {histories, counts} of reports) {
    for (const [name, value] of Object.entries({histories, ...counts})) totals[name] = (totals[name] ?? 0) + value;
  }
  for (const name of Object.keys(totals).sort()) t.log(`${figure(totals[name]).padStart(9)} ${name}`);
  t.deepEqual(
    reports.flatMap(({failures}) => failures),
    [],
    'To trace one: npx tsx test/simulation/replay.ts SEED',
  );
});
