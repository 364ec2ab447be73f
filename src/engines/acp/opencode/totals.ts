import type {Usage} from '../../../contract/settings.js';
import {amount, type Fields, fields, objects} from '../../read.js';
import type {Api} from './api.js';

const counters = {
  input: ({tokens}) => fields(tokens).input,
  output: ({tokens}) => fields(tokens).output,
  reasoning: ({tokens}) => fields(tokens).reasoning,
  cacheRead: ({tokens}) => fields(fields(tokens).cache).read,
  cacheWrite: ({tokens}) => fields(fields(tokens).cache).write,
  dollars: ({cost}) => cost,
} satisfies Record<string, (session: Fields) => unknown>;

/** A session and those of its subagents, each with what it has spent in its life. */
export async function readSessions(api: Api, path: string): Promise<Fields[]> {
  const [session, children] = await Promise.all([api.call(path), api.call(`${path}/children`)]);
  return [fields(session), ...objects(children)];
}

/** What was spent between two readings. ACP would give the tokens of a turn's last model call only. */
export function spentBetween(before: Fields[], after: Fields[]): {usage: Usage; dollars?: number} | undefined {
  const added = (name: keyof typeof counters): number => {
    const sum = (sessions: Fields[]): number =>
      sessions.reduce((all, one) => all + (amount(counters[name](one)) ?? 0), 0);
    return Math.max(0, sum(after) - sum(before));
  };
  const [reasoningTokens, cacheReadTokens, cacheWriteTokens] = [
    added('reasoning'),
    added('cacheRead'),
    added('cacheWrite'),
  ];
  const usage = {
    inputTokens: added('input'),
    outputTokens: added('output') + reasoningTokens,
    ...(cacheReadTokens && {cacheReadTokens}),
    ...(cacheWriteTokens && {cacheWriteTokens}),
    ...(reasoningTokens && {reasoningTokens}),
  };
  // It prices a model that it does not know at zero.
  return Object.values(usage).some(Boolean) ? {usage, dollars: added('dollars') || undefined} : undefined;
}
