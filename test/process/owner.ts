// Stands for a daemon: starts a stubborn tree and passes on its pids. At EOF it stops the tree and exits.
import {once} from 'node:events';
import {spawnTree} from '../../src/process/spawn.js';

const tree = spawnTree({command: process.execPath, args: ['test/process/stubborn.js'], cwd: '.', env: process.env});
const [pids] = await once(tree.stdout, 'data');
tree.sample();
process.stdout.write(pids);
await once(process.stdin.resume(), 'end');
await tree.stop(0);
