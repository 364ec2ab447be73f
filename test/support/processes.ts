import {setTimeout as sleep} from 'node:timers/promises';
import {readProcessTable} from '../../src/process/table.js';

/** A process that has ended but was never collected counts as gone. */
export const isAlive = (pid: number) => readProcessTable().get(pid) !== undefined;

export function descendantsOf(ancestor: number) {
  const table = readProcessTable();
  const all = table.pids.flatMap(pid => table.get(pid) ?? []);
  const below = (parent: number): number[] =>
    all.filter(info => info.parent === parent).flatMap(({pid}) => [pid, ...below(pid)]);
  return below(ancestor);
}

/** Polls for something that no event announces, and returns the first truthy answer. */
export async function eventually<T>(check: () => T | Promise<T>, limitMs = 20_000) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(20)) {
    const answer = await check();
    if (answer) return answer;
  }
  throw new Error(`Still not so after ${limitMs} ms: ${check}`);
}

/** Waits until the processes are gone, and returns those still alive at the limit: expect `[]`. */
export async function survivors(pids: number[], limitMs = 5000) {
  await eventually(() => !pids.some(isAlive), limitMs).catch(() => {});
  return pids.filter(isAlive);
}
