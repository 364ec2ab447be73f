import type {ProcessInfo} from './table.js';

/** A process as one word that a shell passes on untouched. */
export const toWord = ({pid, parent, session, started}: ProcessInfo): string => [pid, parent, session, started].join();

export function fromWord(word: string): ProcessInfo {
  const [pid, parent, session, started = ''] = word.split(',');
  return {pid: Number(pid), parent: Number(parent), session: Number(session), started};
}
