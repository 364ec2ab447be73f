// Small conversions that the adapters share.
import {homedir} from 'node:os';
import {isDeepStrictEqual} from 'node:util';
import type {McpServer} from '../contract/settings.js';
import type {EngineSettings, Part} from './engine.js';
import {fields, objects, text} from './read.js';

/** The text and images of a tool's output, given as a string or as MCP's or Anthropic's content blocks. */
export function partsOf(content: unknown): Part[] {
  if (typeof content === 'string') return [{type: 'text', text: content}];
  return objects(content).flatMap((block): Part[] => {
    const source = fields(block.source);
    const words = text(block.text);
    const data = text(block.data ?? source.data);
    const mimeType = text(block.mimeType ?? source.media_type);
    if (words !== undefined) return [{type: 'text', text: words}];
    return block.type === 'image' && data && mimeType ? [{type: 'image', mimeType, data}] : [];
  });
}

export const textOfParts = (parts: Part[]): string =>
  parts.flatMap(part => (part.type === 'text' ? part.text : [])).join('\n\n');

/** An MCP server's `env` or `headers` as an object. */
export const byName = (pairs: McpServer['env'] = [], encode = (value: string) => value): Record<string, string> =>
  Object.fromEntries(pairs.map(({name, value}) => [name, encode(value)]));

/** Engines expand a leading `~`. Left as it is, policy would take the path for one inside the workspace. */
export const homeRelative = (path: string, home = homedir()): string => path.replace(/^~(?=\/|$)/, () => home);

/** For the settings that an engine takes only as it starts. */
export const agreeOn = (names: (keyof EngineSettings)[], a: EngineSettings, b: EngineSettings): boolean =>
  names.every(name => isDeepStrictEqual(a[name], b[name]));
