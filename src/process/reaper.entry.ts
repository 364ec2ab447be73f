// Runs only when a daemon has died with processes left. Its arguments are those processes.
import {Family} from './family.js';
import {fromWord} from './roster.js';

await new Family(process.argv.slice(2).map(fromWord)).end();
