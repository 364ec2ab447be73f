import type {ExecutionContext} from 'ava';
import type {Daemon, Sandbox} from '../support/daemon.js';
import {piped} from '../support/piped.js';

/** SOAK_SEED chooses other histories, moments and frames. */
export const seed = Number(process.env.SOAK_SEED ?? 1);

/** SOAK_SCALE=0.01 gives a hundredth of each size. */
export const scaled = (size: number) => Math.ceil(size * Number(process.env.SOAK_SCALE ?? 1));

export const figure = (value: number) => Math.round(value).toLocaleString('en-US');

export async function verified(t: ExecutionContext, box: Sandbox) {
  const {stdout, stderr} = await piped(t, '', ['verify', '--json'], box);
  const verdict = JSON.parse(stdout || '{}');
  t.true(verdict.ok, stdout + stderr);
  return verdict;
}

export async function readLog(daemon: Daemon): Promise<any[]> {
  const log: any[] = [];
  for (;;) {
    const {events} = await daemon.call('kernel/read_events', {cursor: log.at(-1)?.global_sequence, limit: 65_536});
    if (events.length === 0) return log;
    for (const event of events) log.push(event);
  }
}
