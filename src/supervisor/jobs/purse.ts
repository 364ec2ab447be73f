import type {Spend} from '../../session/rows.js';
import {addSpend} from '../../session/spend.js';
import type {Runner} from '../run/runner.js';

/** What a job's lanes have spent of the one budget that they share. */
export class Purse {
  readonly #running = new Map<number, Runner>();

  /** `ended` is what each lane's runs have spent so far. */
  constructor(private readonly ended: Spend[]) {}

  /** Everything but the lane's own run. Lanes work side by side, so only its own wall time counts. */
  besides(lane: number): Spend {
    const others = [...this.#running].flatMap(([index, runner]) => (index === lane ? [] : [runner.meter.spent]));
    return {...[...this.ended, ...others].reduce(addSpend), wallMs: this.ended[lane]?.wallMs ?? 0};
  }

  /** Counts a run as it goes, and resolves when it has ended. */
  async during(lane: number, runner: Runner | undefined): Promise<void> {
    if (!runner) return;
    this.#running.set(lane, runner);
    await runner.ended;
    this.#running.delete(lane);
    this.ended[lane] = [runner.meter.spent, ...this.ended.slice(lane, lane + 1)].reduce(addSpend);
  }
}
