// npx tsx test/simulation/replay.ts SEED traces one history. With a COUNT after the seed, it plays that many.
import {simulate} from './simulate.js';

const [first = 1, count = 1] = process.argv.slice(2).map(Number);
const [{histories, counts, failures}] = await simulate({first, count, trace: count === 1});
console.log({histories, counts});
for (const {seed, violation} of failures) console.log(`Seed ${seed}: ${violation}`);
process.exitCode = failures.length > 0 ? 1 : 0;
