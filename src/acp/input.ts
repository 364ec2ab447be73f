import {fileURLToPath} from 'node:url';
import type {Attachment} from '../client/index.js';
import type {PromptBlock} from './requests.js';

/** An engine's tools take paths, not `file:` URLs. */
const nameOf = (uri: string): string => (uri.startsWith('file:///') ? fileURLToPath(uri) + new URL(uri).hash : uri);

function wordsOf(block: PromptBlock): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'image') return '';
  return nameOf(block.type === 'resource' ? block.resource.uri : block.uri);
}

function attachmentsOf(block: PromptBlock): Attachment[] {
  if (block.type === 'image') return [{name: 'image', mimeType: block.mimeType, data: block.data}];
  if (block.type !== 'resource') return [];
  const {uri, mimeType, text, blob = ''} = block.resource;
  const name = nameOf(uri);
  if (text !== undefined) return [{name, mimeType: 'text/plain', data: Buffer.from(text).toString('base64')}];
  return [{name, mimeType: mimeType ?? 'application/octet-stream', data: blob}];
}

/** Editors split a sentence around a mention, so a break goes in only where two pieces would run together. */
const joined = (before: string, after: string): string =>
  before + (/^\S\S$/.test(before.slice(-1) + after.slice(0, 1)) ? '\n' : '') + after;

/** A resource is named where it stands in the text, and its content is attached. */
export function toInput(blocks: PromptBlock[]): {text?: string; attachments: Attachment[]} {
  return {text: blocks.map(wordsOf).reduce(joined, '') || undefined, attachments: blocks.flatMap(attachmentsOf)};
}
