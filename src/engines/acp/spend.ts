import type {Usage} from '../../contract/settings.js';
import type {EngineEvent} from '../engine.js';
import {amount, count, type Fields, fields} from '../read.js';

export function usageOf(reported: unknown): Usage | undefined {
  const usage = fields(reported);
  const [inputTokens, outputTokens] = [count(usage.inputTokens), count(usage.outputTokens)];
  if (inputTokens === undefined && outputTokens === undefined) return undefined;
  const [cacheReadTokens, cacheWriteTokens] = [count(usage.cachedReadTokens), count(usage.cachedWriteTokens)];
  const reasoningTokens = count(usage.thoughtTokens);
  return {
    inputTokens: inputTokens ?? 0,
    outputTokens: outputTokens ?? 0,
    ...(cacheReadTokens && {cacheReadTokens}),
    ...(cacheWriteTokens && {cacheWriteTokens}),
    ...(reasoningTokens && {reasoningTokens}),
  };
}

/** ACP reports tokens for each prompt, but cost as a total for the session's whole life. */
export class Spend {
  #prompts = 0;
  /** The engine's total when it last reported. */
  #total = 0;
  #dollars = 0;

  constructor(private readonly emit: (event: EngineEvent) => void) {}

  /** Takes a total that was spent before this process, from a `usage_update` sent while the session opened. */
  inherit(update: Fields): void {
    this.#total = dollarsOf(update) ?? this.#total;
  }

  update(update: Fields, modelId: string | undefined): void {
    const [used, size, total] = [count(update.used), count(update.size), dollarsOf(update)];
    if (used !== undefined && size) this.emit({type: 'context', used, size});
    if (total === undefined) return;
    // A total that falls has been started afresh.
    this.#dollars += total < this.#total ? total : total - this.#total;
    this.#total = total;
    this.emit({type: 'usage', meter: 'cost', dollars: this.#dollars, modelId});
  }

  prompted(usage: Usage | undefined, modelId: string | undefined): void {
    if (usage) this.emit({type: 'usage', meter: `prompt-${++this.#prompts}`, usage, modelId});
  }
}

function dollarsOf({cost}: Fields): number | undefined {
  const {currency = 'USD', amount: total} = fields(cost);
  return currency === 'USD' ? amount(total) : undefined;
}
