import type {FileDiff, Part} from '../engine.js';
import {type Fields, fields, objects, text} from '../read.js';

const slashCommand = /^\s*[/$]/;
/** A zero-width space. Engines trim ordinary spaces before they look for a command. */
const commandGuard = '\u200b';

/** ACP has no way to say that text is not a command, and `/clear` would wipe a session, `/usr/bin` be dropped. */
export function escapeCommand(parts: Part[]): Part[] {
  const first = parts.find(part => part.type === 'text' && part.text.trim());
  if (first?.type !== 'text' || !slashCommand.test(first.text)) return parts;
  return parts.map(part => (part === first ? {type: 'text', text: commandGuard + first.text} : part));
}

/** The text of a content block. A resource reads as its text, or else its address. */
export function textOf(block: Fields): string {
  const resource = fields(block.resource);
  return text(block.text) ?? text(resource.text) ?? text(resource.uri) ?? text(block.uri) ?? '';
}

function toParts(block: Fields): Part[] {
  const [mimeType, data] = [text(block.mimeType), text(block.data)];
  if (block.type === 'image' && mimeType && data) return [{type: 'image', mimeType, data}];
  const said = textOf(block);
  return said ? [{type: 'text', text: said}] : [];
}

/** The text and images among a tool call's `content`. */
export const outputOf = (content: unknown): Part[] => objects(content).flatMap(item => toParts(fields(item.content)));

export function diffsOf(content: unknown): FileDiff[] {
  return objects(content).flatMap(item => {
    const path = text(item.path);
    return item.type === 'diff' && path ? [{path, oldText: text(item.oldText), newText: text(item.newText)}] : [];
  });
}
