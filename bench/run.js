// npm run bench [-- SUITE...] prints Markdown tables. It needs Linux on x64, and a machine that is otherwise idle.
import {execFileSync} from 'node:child_process';
import {existsSync} from 'node:fs';
import {cpus, totalmem} from 'node:os';
import {here} from './rig.js';

const suites = ['commands', 'runs', 'growth', 'faces'];
const chosen = process.argv.slice(2);
if (chosen.some(name => !suites.includes(name))) throw new Error(`The suites are ${suites.join(', ')}.`);

// `npm ci` would ask for acpx's binaries for other platforms, which the lock file leaves out.
if (!existsSync(here('node_modules'))) {
  execFileSync('npm', ['install', '--no-save', '--no-audit', '--no-fund', '--loglevel=error'], {
    cwd: here(),
    stdio: ['ignore', 2, 2],
  });
}

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}.`,
);
for (const name of chosen.length > 0 ? chosen : suites) {
  const {default: run} = await import(`./suites/${name}.js`);
  await run();
}
