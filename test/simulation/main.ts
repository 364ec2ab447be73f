// The program that simulate.ts bundles: plays `count` histories from seed `first`, and prints a report as JSON.
import {mkdirSync, rmSync} from 'node:fs';
import {inspect} from 'node:util';
import {enter, useVirtualClock} from './doubles.js';
import {playHistory} from './history.js';
import type {Plan, Report} from './simulate.js';
import {World} from './world.js';

const maxFailures = 20;
const {first, count, folder, trace}: Plan & {folder: string} = JSON.parse(process.argv[2]);
const report: Report = {histories: 0, counts: {}, failures: [], heads: []};
let world: World;

useVirtualClock();
process.on('unhandledRejection', error => world.demand(false, 'no rejection goes unhandled', inspect(error)));
console.error = (...parts) => world.demand(false, 'a daemon logs no fault of its own', inspect(parts));

for (let seed = first; seed < first + count && report.failures.length < maxFailures; seed++) {
  mkdirSync(folder);
  world = new World(seed, folder, trace ? line => process.stderr.write(`${line}\n`) : undefined);
  enter(world);
  report.heads.push(await playHistory(world));
  report.histories++;
  if (world.violations.length > 0) report.failures.push({seed, violation: world.violations[0]});
  for (const [what, times] of Object.entries(world.counts)) report.counts[what] = (report.counts[what] ?? 0) + times;
  rmSync(folder, {recursive: true});
}
console.log(JSON.stringify(report));
