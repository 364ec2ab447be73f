import {messageOf, Refusal} from '../../contract/errors.js';
import type {LoggedEvent} from '../../contract/log.js';
import {emptyTip} from '../../store/check.js';
import type {Log} from '../../store/store.js';
import {CommitLoop} from '../loop.js';
import {answer} from '../settle.js';
import {damagedEvent} from './damage.js';

export interface Recorded {
  event: LoggedEvent;
  text: string;
}

/** Builds rows from a log's events, through the same loop and the same `evolve` as built them at first. */
export class Replay {
  readonly #loop: CommitLoop;

  constructor(log: Log) {
    this.#loop = new CommitLoop({
      log,
      tip: emptyTip,
      now: () => new Date(),
      settle: batch => void batch.outcomes.forEach(answer),
    });
  }

  /** Gives each event's stream. Each is a step of its own, so that one read finds every row that they lack. */
  async apply(events: readonly Recorded[]): Promise<number[]> {
    const results = await Promise.allSettled(
      events.map(({event, text}) => this.#loop.run(draft => draft.restore(event, text))),
    );
    return results.map((result, index) => {
      if (result.status === 'fulfilled') return result.value;
      if (result.reason instanceof Refusal && result.reason.code === 'storage') throw result.reason;
      const sequence = Number(events[index]?.event.global_sequence);
      throw damagedEvent(sequence, `cannot be replayed (${messageOf(result.reason)})`);
    });
  }
}
