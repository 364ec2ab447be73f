import type {EngineEvent} from '../engine.js';
import {count, type Fields, fields, text} from '../read.js';

/**
 * Counts each model call by `last`. A thread's `total` includes what it spent before a resume or fork, and serves
 * only to tell a new report from a repeated one.
 */
export class TokenReports {
  readonly #totals = new Map<unknown, number>();

  read({threadId, tokenUsage}: Fields, modelId: string): EngineEvent | undefined {
    const {total, last} = fields(tokenUsage);
    const spent = (count(fields(total).inputTokens) ?? 0) + (count(fields(total).outputTokens) ?? 0);
    if (this.#totals.get(threadId) === spent) return undefined;
    this.#totals.set(threadId, spent);
    const tokens = (name: string): number => count(fields(last)[name]) ?? 0;
    const cacheReadTokens = tokens('cachedInputTokens');
    const cacheWriteTokens = tokens('cacheWriteInputTokens');
    const usage = {
      inputTokens: Math.max(0, tokens('inputTokens') - cacheReadTokens - cacheWriteTokens),
      outputTokens: tokens('outputTokens'),
      cacheReadTokens,
      cacheWriteTokens,
      reasoningTokens: tokens('reasoningOutputTokens'),
    };
    return {type: 'usage', meter: `${text(threadId)}:${spent}`, usage, modelId};
  }
}

export function contextOf({tokenUsage}: Fields): EngineEvent | undefined {
  const {last, modelContextWindow} = fields(tokenUsage);
  const used = count(fields(last).totalTokens);
  const size = count(modelContextWindow);
  return used !== undefined && size ? {type: 'context', used, size} : undefined;
}
