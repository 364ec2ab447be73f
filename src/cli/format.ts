import {basename} from 'node:path';
import prettyMs from 'pretty-ms';
import type {Block, Cost, RunError, Settings, ToolDetails, Usage} from '../client/index.js';
import type {Colours} from './output.js';
import {oneLine, plain} from './text.js';

export interface Spend {
  usage?: Usage;
  cost?: Cost;
}

/** The end of a UUID is its random part. An id that a caller chose is left whole. */
export const shortId = (id: string): string => (/^[\da-f-]{36}$/.test(id) ? id.slice(-8) : oneLine(id, 256));

export const duration = (ms: number): string => prettyMs(Math.max(0, ms), {secondsDecimalDigits: ms < 10_000 ? 1 : 0});

export const age = (time: string): string =>
  `${prettyMs(Math.max(1000, Date.now() - Date.parse(time)), {compact: true})} ago`;

export const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');

export function spend({usage, cost}: Spend): string {
  const tokens =
    usage && usage.inputTokens + usage.outputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0);
  const amount = Number(cost?.amount);
  return joined(
    tokens ? `${tokens < 10_000 ? tokens : `${Math.round(tokens / 1000)}k`} tokens` : undefined,
    cost && `${amount.toFixed(amount < 1 ? 4 : 2)} ${cost.currency}`,
  );
}

export const runError = ({message, retryAt}: RunError): string =>
  plain(retryAt ? `${message} (try again at ${retryAt})` : message);

export function toolLine({command, title, name, locations}: Partial<ToolDetails>): string {
  if (command) return oneLine(`$ ${command}`);
  const unnamed = (locations ?? []).map(path => basename(path)).filter(file => !title?.includes(file));
  return oneLine([title || name, ...unnamed].join(' '));
}

export const settingsLine = ({profileId, model, reasoningEffort, approvals}: Settings & {profileId?: string}): string =>
  joined(
    profileId,
    model && `${model.providerId}/${model.modelId}`,
    reasoningEffort,
    approvals && `approvals ${approvals}`,
  );

export const textOf = (blocks: readonly Block[]): string =>
  blocks.map(block => (block.type === 'text' ? block.text : block.type === 'image' ? '[image]' : '')).join('');

const good = new Set(['completed', 'succeeded', 'pass', 'allow', 'installed']);
const bad = new Set(['failed', 'fail', 'deny', 'unknown', 'interrupted']);
const needy = new Set(['waiting', 'blocked', 'input_required']);

/** A state or verdict in its colour. */
export function badge(colours: Colours, state: string): string {
  if (good.has(state)) return colours.green(state);
  if (bad.has(state)) return colours.red(state);
  return needy.has(state) ? colours.yellow(state) : oneLine(state);
}
