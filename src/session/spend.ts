import type {Cost} from '../contract/agent/content.js';
import type {Budget} from '../contract/config.js';
import type {Price, Usage} from '../contract/settings.js';
import type {Spend} from './rows.js';

const counts = ['inputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens', 'reasoningTokens'] as const;

/** Four of these still add up to a safe integer. */
const maxCount = 2 ** 50;

export const nothingSpent: Spend = {toolCalls: 0, wallMs: 0};

/** Unknown stays unknown: it is never taken for zero. */
const plus = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined || b === undefined ? (a ?? b) : a + b;

function combine(a: Usage, b: Usage, operate: (a?: number, b?: number) => number | undefined): Usage {
  const usage = {...a};
  for (const name of counts) {
    const count = operate(a[name], b[name]);
    if (count !== undefined) usage[name] = count;
  }
  return usage;
}

export const addUsage = (a: Usage | undefined, b: Usage | undefined): Usage | undefined =>
  a && b ? combine(a, b, plus) : (a ?? b);

/** How a running total has changed. A count falls when an engine corrects an estimate. */
export const usageSince = (earlier: Usage | undefined, now: Usage): Usage =>
  earlier ? combine(now, earlier, (a, b = 0) => (a === undefined ? a : a - b)) : now;

/** Within the contract's bounds, whatever an engine has reported. */
export function bounded(usage: Usage): Usage {
  const sound = combine(usage, usage, count => count && Math.min(Math.max(0, count), maxCount));
  if (sound.reasoningTokens) sound.reasoningTokens = Math.min(sound.reasoningTokens, sound.outputTokens);
  return sound;
}

export const addSpend = (a: Spend, b: Spend): Spend => ({
  usage: addUsage(a.usage, b.usage),
  dollars: plus(a.dollars, b.dollars),
  toolCalls: a.toolCalls + b.toolCalls,
  wallMs: a.wallMs + b.wallMs,
});

/** Reasoning is part of output, so it is not added. */
export const totalTokens = (usage?: Usage): number =>
  usage ? usage.inputTokens + usage.outputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0) : 0;

/** Cached tokens with no price of their own cost as much as input. */
export function priceOf(usage: Usage, {input, output, cacheRead = input, cacheWrite = input}: Price): number {
  const cached = (usage.cacheReadTokens ?? 0) * cacheRead + (usage.cacheWriteTokens ?? 0) * cacheWrite;
  return (usage.inputTokens * input + usage.outputTokens * output + cached) / 1e6;
}

export function toCost(dollars?: number): Cost | undefined {
  if (dollars === undefined) return undefined;
  return {amount: dollars.toFixed(10).replace(/\.?0+$/, ''), currency: 'USD', unit: 'major_currency'};
}

/** Says which cap the spend has passed, if any. A cap may be reached. */
export function overBudget(budget: Budget, {usage, dollars = 0, toolCalls, wallMs}: Spend): string | undefined {
  const spent = {
    max_tokens: totalTokens(usage),
    max_tool_calls: toolCalls,
    max_wall_ms: wallMs,
    max_cost_micros: Math.round(dollars * 1e6),
  };
  for (const [name, amount] of Object.entries(spent)) {
    const cap = budget[name as keyof Budget];
    if (cap !== undefined && amount > Number(cap))
      return `The budget ran out: ${name} is ${cap}, and the work reached ${amount}.`;
  }
  return undefined;
}
