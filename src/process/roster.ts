import type {ProcessInfo} from './table.js';

/** What must not outlive the daemon. */
export interface Roster {
  processes: ProcessInfo[];
  folders: string[];
}

/** One line of words that a shell passes on untouched. */
export function formatRoster({processes, folders}: Roster): string {
  return [
    ...processes.map(({pid, parent, session, started}) => [pid, parent, session, started].join()),
    ...folders.map(folder => Buffer.from(folder).toString('hex')),
  ].join(' ');
}

export function parseRoster(words: readonly string[]): Roster {
  const roster: Roster = {processes: [], folders: []};
  for (const word of words) {
    const [pid, parent, session, started] = word.split(',');
    if (started === undefined) roster.folders.push(Buffer.from(word, 'hex').toString());
    else roster.processes.push({pid: Number(pid), parent: Number(parent), session: Number(session), started});
  }
  return roster;
}
