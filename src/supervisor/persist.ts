import {setTimeout as delay} from 'node:timers/promises';
import {Refusal} from '../contract/errors.js';
import type {Transaction} from '../ledger/ledger.js';
import type {Services} from './services.js';

const firstPauseMs = 50;
const longestPauseMs = 2000;

/**
 * Uses the store on the daemon's own behalf. There is no client to hand a failing disk to, and a run that gave up
 * would stay open for as long as its owner lives, so it tries until the store works.
 */
export async function insist<T>({log}: Services, attempt: () => Promise<T>): Promise<T> {
  for (let pause = firstPauseMs; ; pause = Math.min(pause * 2, longestPauseMs)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Refusal && error.code === 'storage')) throw error;
      if (pause === firstPauseMs) log(`${error.message} Work waits until the store can be written again.`);
      await delay(pause);
    }
  }
}

export const persist = <T>(services: Services, step: (tx: Transaction) => T): Promise<T> =>
  insist(services, () => services.ledger.run(step));
