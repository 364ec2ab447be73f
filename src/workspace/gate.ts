import {type Environment, spawnTree} from '../process/spawn.js';
import {Excerpt} from './excerpt.js';

export interface ShellCommand {
  command: string;
  cwd: string;
  env: Environment;
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface ShellResult {
  /** Absent unless the command ran to its own end. */
  exitCode?: number;
  timedOut: boolean;
  /** stdout and stderr as they were written; of more than 256 KiB, the start and the end. */
  output: string;
}

// A longer delay would make the timer fire at once.
const longestTimerMs = 2 ** 31 - 1;

/** Runs a gate or a set-up command, with no input. Nothing that it started is left when this resolves. */
export async function runShell({command, cwd, env, timeoutMs, signal}: ShellCommand): Promise<ShellResult> {
  if (signal?.aborted) return {timedOut: false, output: ''};
  // One pipe for both outputs, since two would not keep their order.
  const tree = spawnTree({command: '/bin/sh', args: ['-c', 'exec /bin/sh -c -- "$0" 2>&1', command], cwd, env});
  tree.stdin.end();
  const excerpt = new Excerpt();
  for (const output of [tree.stdout, tree.stderr]) output.on('data', chunk => excerpt.add(chunk));

  let timedOut = false;
  const stop = () => void tree.stop(0);
  const expire = () => {
    timedOut = true;
    stop();
  };
  const timer = setTimeout(expire, Math.min(timeoutMs, longestTimerMs));
  signal?.addEventListener('abort', stop);
  const exit = await tree.exited;
  clearTimeout(timer);
  signal?.removeEventListener('abort', stop);
  // A command may answer SIGTERM with exit code 0, which must not read as a pass.
  const stopped = timedOut || signal?.aborted;
  await tree.stop(0);

  if (exit.error) return {timedOut, output: `The command could not start in ${cwd}: ${exit.error.message}\n`};
  if (stopped) return {timedOut, output: excerpt.toString()};
  if (exit.signal) return {timedOut, output: `${excerpt}[ended by ${exit.signal}]\n`};
  return {exitCode: exit.exitCode, timedOut, output: excerpt.toString()};
}
