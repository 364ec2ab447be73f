// Reads the blobs that facts name. One that was pruned or shredded reads as a placeholder.
import {fitsJson, type Message, maxMetadataBytes, maxMetadataDepth} from '../../contract/agent/content.js';
import type {ToolDetails} from '../../contract/agent/state.js';
import {asSessionFact, type BlocksContent, type CallContent, type FilledFact} from '../facts.js';
import {mapStrings, shorten} from '../text.js';

export const removed = '[content removed]';

export const readBlocks = (json: string | undefined): BlocksContent =>
  json === undefined ? {content: [{type: 'text', text: removed}]} : JSON.parse(json);

export const readCall = (json: string | undefined, toolName: string): CallContent =>
  json === undefined
    ? {arguments: {}, details: {name: toolName, kind: 'other', title: removed, locations: [], diffs: []}}
    : JSON.parse(json);

/** Blocks that follow each other are one text that was split for its size. */
export const textIn = (json: string | undefined): string =>
  readBlocks(json)
    .content.map(block => (block.type === 'text' ? block.text : ''))
    .join('');

/** The message of a `message_committed` or `session_compacted` fact. */
export function messageIn({event, content}: FilledFact): Message | undefined {
  const {event_type: type, payload, appended_at: timestamp} = asSessionFact(event);
  if (type !== 'message_committed' && type !== 'session_compacted') return undefined;
  const head =
    type === 'message_committed'
      ? payload.message
      : {type: 'assistant', id: payload.summaryMessageId, timestamp, stopReason: 'completed'};
  const lost = content === undefined && type === 'message_committed' && payload.declares;
  const calls = lost ? [{type: 'tool_call', ...lost, arguments: {}}] : [];
  return {...head, content: [...readBlocks(content).content, ...calls]} as Message;
}

/** Metadata is small, so large diffs go first, and then long texts. `truncated` says that this happened. */
export function toMetadata(details: Partial<ToolDetails> & Record<string, unknown>): Record<string, unknown> {
  const fits = (value: object): boolean => fitsJson(value, maxMetadataBytes - 32, maxMetadataDepth);
  if (fits(details)) return {'dev.roundhouse': details};
  const bare = {...details, diffs: details.diffs?.map(({path}) => ({path})), truncated: true};
  const few = {...bare, diffs: bare.diffs?.slice(0, 8), locations: bare.locations?.slice(0, 8)};
  return {'dev.roundhouse': fits(bare) ? bare : mapStrings(few, text => shorten(text, 128))};
}
