import {execFileSync} from 'node:child_process';
import {readdirSync, readFileSync} from 'node:fs';

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  /** Its session, or its process group where `ps` does not tell sessions apart. An orphan keeps it. */
  readonly session: number;
  /** Tells this process from a later one with the same pid. It holds no space. */
  readonly started: string;
}

/** The machine's processes at one moment. */
export interface ProcessTable {
  readonly pids: readonly number[];
  /** Undefined for a process that has ended, even if its parent has yet to collect it. */
  get(pid: number): ProcessInfo | undefined;
}

const isDead = (state = 'X'): boolean => /^[ZX]/.test(state);

function readStat(pid: number): ProcessInfo | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return undefined;
  }
  // The program's name comes first, in brackets, and may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (isDead(fields[0])) return undefined;
  return {pid, parent: Number(fields[1]), session: Number(fields[3]), started: String(fields[19])};
}

function fromProc(): ProcessTable {
  return {pids: readdirSync('/proc').map(Number).filter(Number.isInteger), get: readStat};
}

export function fromPs(): ProcessTable {
  const columns = ['pid', 'ppid', 'pgid', 'stat', 'lstart'].flatMap(name => ['-o', `${name}=`]);
  const listing = execFileSync('/bin/ps', ['-A', ...columns], {encoding: 'utf8', env: {LC_ALL: 'C', TZ: 'UTC'}});
  const processes = new Map<number, ProcessInfo>();
  for (const line of listing.trim().split('\n')) {
    const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
    const info = {pid: Number(pid), parent: Number(parent), session: Number(group), started: started.join('-')};
    if (!isDead(state)) processes.set(info.pid, info);
  }
  return {pids: [...processes.keys()], get: pid => processes.get(pid)};
}

export const readProcessTable: () => ProcessTable = process.platform === 'linux' ? fromProc : fromPs;
