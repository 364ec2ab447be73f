import type {Usage} from '../../contract/settings.js';
import {amount, count, type Fields, fields} from '../read.js';

/** The tokens in a prompt's reply. */
export function usageOf(reported: unknown): Usage | undefined {
  const usage = fields(reported);
  const [inputTokens, outputTokens] = [count(usage.inputTokens), count(usage.outputTokens)];
  if (inputTokens === undefined && outputTokens === undefined) return undefined;
  const [cacheReadTokens, cacheWriteTokens] = [count(usage.cachedReadTokens), count(usage.cachedWriteTokens)];
  const reasoningTokens = count(usage.thoughtTokens);
  const [input = 0, output = 0, thought = 0, read = 0, written = 0] = [
    inputTokens,
    outputTokens,
    reasoningTokens,
    cacheReadTokens,
    cacheWriteTokens,
  ];
  // ACP does not say whether output includes thought. The total tells.
  const isApart = thought > output || usage.totalTokens === input + output + thought + read + written;
  return {
    inputTokens: input,
    outputTokens: isApart ? output + thought : output,
    ...(cacheReadTokens && {cacheReadTokens}),
    ...(cacheWriteTokens && {cacheWriteTokens}),
    ...(reasoningTokens && {reasoningTokens}),
  };
}

/** The session's cost so far, in a `usage_update`. */
export function dollarsOf({cost}: Fields): number | undefined {
  const {currency = 'USD', amount: total} = fields(cost);
  return currency === 'USD' ? amount(total) : undefined;
}

/** A total that we summed ourselves may be rounded. */
const rounding = 1e-5;

/** ACP reports cost as a total over the session's whole life. This is the part that one process added. */
export class Cost {
  /** The totals that the engine may be counting on from. It may also have started afresh. */
  bases: number[] = [];
  #added = 0;

  advance(total: number): number {
    const base = Math.max(0, ...this.bases.filter(candidate => candidate <= total + rounding));
    this.#added += Math.max(0, total - base);
    this.bases = [total];
    return this.#added;
  }
}
