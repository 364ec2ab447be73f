import {resolve} from 'node:path';
import which from 'which';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Launch {
  command: string;
  args?: readonly string[];
  cwd: string;
  /** The whole environment. Nothing is inherited. */
  env: Environment;
}

const shellName = /^[A-Za-z_]\w*$/;

function locate({command, cwd, env}: Launch): string {
  const name = command.includes('/') ? resolve(cwd, command) : command;
  return resolve(which.sync(name, {path: env.PATH || '/usr/bin:/bin'}));
}

/**
 * The arguments and environment of a `/bin/sh` that becomes the program once it reads a line on descriptor 3, and exits
 * if that closes first. Started directly, the program would outlive an owner that died before telling the reaper.
 */
export function held(launch: Launch): {args: string[]; env: Environment} {
  // dash drops variables with names like `a.b`, so these travel under other names, and `env` puts them back.
  const carried = Object.entries(launch.env)
    .filter(([name, value]) => value !== undefined && !shellName.test(name))
    .map(([name, value], index) => [`ROUNDHOUSE_CARRIED_${index}`, `${name}=${value}`]);
  const unset = carried.map(([name]) => `-u ${name}`);
  const restore = carried.length > 0 ? ['/usr/bin/env', ...unset, '--', ...carried.map(([name]) => `"$${name}"`)] : [];
  const script = ['read -r _ <&3 && exec', ...restore, '"$0" "$@" 3<&-'].join(' ');
  return {
    args: ['-c', script, locate(launch), ...(launch.args ?? [])],
    env: {...launch.env, ...Object.fromEntries(carried)},
  };
}
