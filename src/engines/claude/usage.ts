import type {Usage} from '../../contract/settings.js';
import {amount, count, type Fields, fields, objects} from '../read.js';

/** Each count's name in a model's message, and in Claude Code's session totals. */
const counts = [
  {name: 'inputTokens', inMessage: 'input_tokens', inTotals: 'inputTokens'},
  {name: 'outputTokens', inMessage: 'output_tokens', inTotals: 'outputTokens'},
  {name: 'cacheReadTokens', inMessage: 'cache_read_input_tokens', inTotals: 'cacheReadInputTokens'},
  {name: 'cacheWriteTokens', inMessage: 'cache_creation_input_tokens', inTotals: 'cacheCreationInputTokens'},
] as const;

type Count = (typeof counts)[number];
type Tokens = Record<Count['name'], number>;

export type Totals = Tokens & {dollars: number};

function tokensBy(read: (count: Count) => number): Tokens {
  const tokens = {inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0};
  for (const each of counts) tokens[each.name] = read(each);
  return tokens;
}

/** From a result, or the `session` of a usage report. Both include what came before a resume or fork. */
export function totalsOf({total_cost_usd, modelUsage, model_usage}: Fields): Totals {
  const models = objects(Object.values(fields(modelUsage ?? model_usage)));
  const tokens = tokensBy(({inTotals}) => models.reduce((sum, model) => sum + (count(model[inTotals]) ?? 0), 0));
  return {...tokens, dollars: amount(total_cost_usd) ?? 0};
}

/**
 * What one turn spent. Messages tell it soonest, but leave out compaction and the engine's own side calls, which the
 * totals have. Both only fall short, so the larger is right.
 */
export class Spend {
  readonly #messages = new Map<string, Tokens>();
  readonly #streamed = tokensBy(() => 0);
  #latest: Totals | undefined;

  constructor(private readonly before: Totals) {}

  /** The totals that the next turn starts from. */
  get after(): Totals {
    return this.#latest ?? this.before;
  }

  /** A message's usage is repeated on each of its blocks, and grows. Returns the size of the context after it. */
  message(id: string, usage: unknown): number {
    const known = this.#messages.get(id);
    const tokens = tokensBy(({name, inMessage}) => Math.max(known?.[name] ?? 0, count(fields(usage)[inMessage]) ?? 0));
    for (const {name} of counts) this.#streamed[name] += tokens[name] - (known?.[name] ?? 0);
    this.#messages.set(id, tokens);
    return counts.reduce((sum, {name}) => sum + tokens[name], 0);
  }

  totals(report: Fields): void {
    const totals = totalsOf(report);
    if (totals.dollars >= this.after.dollars) this.#latest = totals;
  }

  report(): {usage: Usage; dollars?: number} {
    const usage = tokensBy(({name}) => Math.max(this.#streamed[name], this.after[name] - this.before[name]));
    return {usage, dollars: this.#latest && this.#latest.dollars - this.before.dollars};
  }
}
