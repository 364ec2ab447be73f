// Installs the pinned engines if need be, and runs their tests cut off from the network and the user's environment.
import {existsSync, readFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {execa} from 'execa';

const here = dirname(fileURLToPath(import.meta.url));
const root = join(here, '..', '..');

function manifest(...folders) {
  const file = join(here, ...folders, 'package.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
}

const pins = Object.entries(manifest().dependencies);
if (pins.some(([name, version]) => manifest('node_modules', name).version !== version)) {
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  // This follows the lock file too. `npm ci` refuses one that lacks another platform's optional package.
  await execa('npm', ['install', '--no-save', ...flags], {cwd: here, stdio: 'inherit'});
}

const PATH = [dirname(process.execPath), '/usr/bin', '/bin', '/usr/sbin', '/sbin'].join(':');
const options = {cwd: root, env: {PATH}, extendEnv: false, reject: false};
const loopbackOnly = ['unshare', '--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
const run = ([command, ...args], more) => execa(command, args, {...options, ...more});

const isolated = !(await run([...loopbackOnly, 'true'])).failed;
if (!isolated) console.error('This system gives no network namespace, so the engines can reach the network.');

const ava = [
  process.execPath,
  'node_modules/.bin/ava',
  '--config',
  'test/real/ava.config.js',
  ...process.argv.slice(2),
];
const {exitCode} = await run(isolated ? [...loopbackOnly, ...ava] : ava, {stdio: 'inherit'});
process.exitCode = exitCode ?? 1;
