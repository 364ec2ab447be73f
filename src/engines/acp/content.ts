import type {FileDiff, Part} from '../engine.js';
import {type Fields, fields, objects, text} from '../read.js';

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
