import type {Budget} from '../../contract/config.js';
import type {Price, Usage} from '../../contract/settings.js';
import type {Spend} from '../../session/rows.js';
import {addSpend, addUsage, bounded, nothingSpent, overBudget, priceOf} from '../../session/spend.js';
import type {Report} from '../engines/seat.js';
import type {Terms} from '../terms.js';

const longestTimerMs = 2 ** 31 - 1;

/** Why the run may not go on under `budget`, if it may not. */
export type Excess = (budget: Budget | undefined) => string | undefined;

/** What one run has spent, held against its budget. */
export class Meter {
  #budget: Budget | undefined;
  #usage: Usage | undefined;
  #toolCalls = 0;
  #reported = 0;
  #priced = 0;
  #hasUnpriced = false;
  #isAdmitted = false;
  #wallMs = 0;
  #runningSince: number | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `elsewhere` is what counts against the same budget outside this run. */
  constructor(
    private readonly terms: Terms,
    private readonly onExhausted: (message: string, excess: Excess) => void,
    private readonly elsewhere: () => Spend = () => nothingSpent,
  ) {
    this.#budget = terms.budget;
  }

  /** Configured prices go before the engine's own figure. An engine says 0 for a model whose price it does not know. */
  get spent(): Spend {
    const isPriced = this.#usage !== undefined && !this.#hasUnpriced && this.terms.spec.prices !== undefined;
    const running = this.#runningSince === undefined ? 0 : performance.now() - this.#runningSince;
    return {
      usage: this.#usage && bounded(this.#usage),
      dollars: isPriced ? Math.max(0, this.#priced) : this.#reported || undefined,
      toolCalls: this.#toolCalls,
      wallMs: Math.round(this.#wallMs + running),
    };
  }

  count({usage, dollars = 0, modelId}: Report): void {
    this.#usage = addUsage(this.#usage, usage);
    this.#reported += dollars;
    if (usage && Object.values(usage).some(Boolean)) {
      const price = this.#priceOf(modelId);
      if (price) this.#priced += priceOf(usage, price);
      else this.#hasUnpriced = true;
    }
    this.#check();
  }

  countCall(): void {
    this.#toolCalls++;
    this.#check();
  }

  setBudget(budget: Budget | undefined): void {
    if (JSON.stringify(budget) === JSON.stringify(this.#budget)) return;
    this.#budget = budget;
    this.#check();
  }

  /** The clock starts once the run no longer waits for a place among the engines. */
  admit(): void {
    this.#isAdmitted = true;
    this.setRunning(true);
  }

  /** It stands still while an approval is pending. */
  setRunning(isRunning: boolean): void {
    if (!this.#isAdmitted || isRunning === (this.#runningSince !== undefined)) return;
    this.#wallMs = this.spent.wallMs;
    this.#runningSince = isRunning ? performance.now() : undefined;
    if (isRunning) this.#check();
    else clearTimeout(this.#timer);
  }

  /** A cap that cannot be measured must not pass for one that was kept. */
  checkCostIsKnown(): void {
    if (this.spent.dollars !== undefined) return;
    const {id} = this.terms.spec;
    const message = `Engine ${id} reported no cost, so max_cost_micros cannot be kept. Set engines.${id}.prices.`;
    this.#keeps(budget => (budget?.max_cost_micros === undefined ? undefined : message));
  }

  #keeps(excess: Excess): boolean {
    const message = excess(this.#budget);
    if (message) this.onExhausted(message, excess);
    return !message;
  }

  #priceOf(reported: string | undefined): Price | undefined {
    const prices = Object.entries(this.terms.spec.prices ?? {});
    const modelId = reported ?? this.terms.settings.model?.modelId;
    if (modelId === undefined) return prices.length === 1 ? prices[0]?.[1] : undefined;
    return prices.find(([id]) => `/${id.toLowerCase()}`.endsWith(`/${modelId}`))?.[1];
  }

  #check(): void {
    clearTimeout(this.#timer);
    if (!this.#budget) return;
    const total = addSpend(this.spent, this.elsewhere());
    const cap = this.#budget.max_wall_ms;
    if (!this.#keeps(budget => budget && overBudget(budget, total))) return;
    if (cap !== undefined && this.#runningSince !== undefined) {
      this.#timer = setTimeout(() => this.#check(), Math.min(cap - total.wallMs + 1, longestTimerMs));
    }
  }
}
