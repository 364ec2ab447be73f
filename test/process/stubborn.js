// Ignores EOF and SIGTERM, starts a child like itself in a new session, and prints both pids.
import {spawn} from 'node:child_process';

process.on('SIGTERM', () => {});
setTimeout(() => {}, 60_000);
const child = spawn('sh', ['-c', 'trap "" TERM; echo; exec sleep 60'], {detached: true});
child.stdout.once('data', () => console.log(process.pid, child.pid));
