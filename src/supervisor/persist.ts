import {setTimeout as delay} from 'node:timers/promises';
import {Refusal} from '../contract/errors.js';
import type {Transaction} from '../ledger/ledger.js';
import type {Services} from './services.js';

const firstPauseMs = 50;
const longestPauseMs = 2000;

/**
 * Commits a step of the daemon's own. There is no client to hand a full disk to, and what the engine did must not be
 * lost, so it tries until there is room.
 */
export async function persist<T>({ledger, log}: Services, step: (tx: Transaction) => T): Promise<T> {
  for (let pause = firstPauseMs; ; pause = Math.min(pause * 2, longestPauseMs)) {
    try {
      return await ledger.run(step);
    } catch (error) {
      if (!(error instanceof Refusal && error.code === 'storage')) throw error;
      if (pause === firstPauseMs) log(`${error.message} Work waits until the store can be written again.`);
      await delay(pause);
    }
  }
}
