import {spawn} from 'node:child_process';
import {createRequire} from 'node:module';
import {join} from 'node:path';
import type {Link} from './client.js';

export interface StartOptions {
  /** The store's folder. By default `ROUNDHOUSE_STORE`, else the user's data folder. */
  store?: string;
  /** The config file. By default `ROUNDHOUSE_CONFIG`, else the user's own. */
  config?: string;
  /** The default directory of new sessions, which relative paths here start from too. */
  cwd?: string;
  /** The whole environment of the daemon and its engines. By default this process's. */
  env?: Record<string, string | undefined>;
  /** How to run `roundhouse`. By default the installed package on this runtime, else the one on PATH. */
  command?: readonly [program: string, ...args: string[]];
  /** Given the daemon's log as it comes. */
  onStderr?(text: string): void;
}

const keptStderr = 2000;

/** An editor's bundle holds this client but often not the package, and one in CommonJS has no `import.meta`. */
function ownCommand(): NonNullable<StartOptions['command']> {
  try {
    const manifest = createRequire(import.meta.url ?? __filename).resolve('roundhouse/package.json');
    return [process.execPath, join(manifest, '../bin/roundhouse.js')];
  } catch {
    return ['roundhouse'];
  }
}

export function launch(options: StartOptions, shared: boolean): Link {
  const {store, config, cwd, env = process.env, command: [program, ...args] = ownCommand()} = options;
  args.push('serve', shared ? '--shared' : `--clientProcessId=${process.pid}`);
  if (store !== undefined) args.push(`--store=${store}`);
  if (config !== undefined) args.push(`--config=${config}`);
  const isElectron = program === process.execPath && 'electron' in process.versions;
  const child = spawn(program, args, {
    cwd,
    // Without this, Electron's binary opens another editor window.
    env: isElectron ? {...env, ELECTRON_RUN_AS_NODE: '1'} : env,
    // In the terminal's process group, Ctrl-C would stop the daemon before this program could say what it wants.
    detached: process.platform !== 'win32',
    windowsHide: true,
  });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-keptStderr);
    options.onStderr?.(text);
  });
  const gone = new Promise<string>(resolve => {
    child.on('error', ({message}) =>
      resolve(
        `Could not start ${program} in ${cwd ?? process.cwd()} (${message}). Install roundhouse, or give \`command\`.`,
      ),
    );
    child.on('close', (code, signal) => resolve(`The daemon exited (${signal ?? `code ${code}`}). ${stderr}`.trim()));
  });
  return {input: child.stdout, output: child.stdin, gone, terminate: () => child.kill()};
}
