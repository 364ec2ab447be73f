// `spawnTree` would bring execa and a second reaper into a process that must start fast. The daemon's reaper already
// covers everything that this one starts.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {setImmediate as nextTurn, setTimeout as sleep} from 'node:timers/promises';
import {Family} from '../../process/family.js';
import {readProcessTable} from '../../process/table.js';

const lastOutputMs = 100;
/** With one pipe for both outputs, their lines stay in the order in which they were written. */
const withOnePipe = 'exec /bin/sh -c -- "$0" 2>&1';

export interface Command {
  /** Rejects if the shell could not be started. */
  exited: Promise<{exitCode: number | null; signal: string | null}>;
  /** Ends the command and all that it started, in the background too. */
  end(): Promise<void>;
}

export function startCommand(line: string, cwd: string, onOutput: (text: string) => void): Command {
  const table = readProcessTable();
  // Our session is how the daemon finds a job whose shell has gone. If it is not ours alone, it must not be ended.
  const detached = table.get(process.pid)?.session !== process.pid;
  const child = spawn('/bin/sh', ['-c', withOnePipe, line], {cwd, stdio: ['ignore', 'pipe', 'ignore'], detached});
  const {pid, stdout} = child;
  const leader = pid === undefined ? [] : [readProcessTable().get(pid) ?? {pid, parent: 0, session: pid, started: ''}];
  const family = new Family(leader, table.pids);
  const closed = new Promise(resolve => child.once('close', resolve));
  stdout.setEncoding('utf8').on('data', onOutput);
  const exited = once(child, 'exit').then(async ([exitCode, signal]) => {
    // A background job can hold the pipe open for ever.
    await Promise.race([closed, sleep(lastOutputMs).then(() => nextTurn())]);
    stdout.off('data', onOutput).resume();
    return {exitCode, signal};
  });
  return {exited, end: () => family.end()};
}
