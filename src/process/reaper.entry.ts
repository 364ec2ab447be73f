// Runs only when a daemon has died and left something behind. Its arguments are the daemon's last roster.
import {rmSync} from 'node:fs';
import {Family} from './family.js';
import {parseRoster} from './roster.js';

const {processes, folders} = parseRoster(process.argv.slice(2));
await new Family(processes).end();
for (const folder of folders) rmSync(folder, {recursive: true, force: true});
