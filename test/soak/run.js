// Runs the soak tests with mounts of their own where the system allows, so that one can fill a small disk.
import {fileURLToPath} from 'node:url';
import {execa} from 'execa';

const cwd = fileURLToPath(new URL('../..', import.meta.url));
const ava = ['node_modules/.bin/ava', '--config', 'test/soak/ava.config.js', ...process.argv.slice(2)];
const ownMounts = ['--map-root-user', '--mount'];
const options = {cwd, stdio: 'inherit', reject: false};

const mayMount = !(await execa('unshare', [...ownMounts, 'true'], {reject: false})).failed;
if (!mayMount) console.error('This system gives no mount namespace, so the tests of a full disk are left out.');
const {exitCode} = mayMount
  ? await execa('unshare', [...ownMounts, process.execPath, ...ava], {...options, env: {SOAK_OWN_MOUNTS: '1'}})
  : await execa(process.execPath, ava, options);
process.exitCode = exitCode ?? 1;
