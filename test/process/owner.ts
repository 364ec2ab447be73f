// Stands for a daemon: makes a temporary folder, starts a stubborn tree and passes on its pids.
// At EOF it stops the tree and exits.
import {once} from 'node:events';
import {spawnTree} from '../../src/process/spawn.js';
import {temporaryFolder} from '../../src/process/watch.js';

const folder = await temporaryFolder();
const tree = spawnTree({command: process.execPath, args: ['test/process/stubborn.js'], cwd: '.', env: process.env});
const [pids] = await once(tree.stdout, 'data');
tree.sample();
process.stdout.write(pids);
await once(process.stdin.resume(), 'end');
await tree.stop(0);
await folder.remove();
