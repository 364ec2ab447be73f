import type {FileDiff, Part} from '../engine.js';
import {type Fields, fields, objects, text} from '../read.js';

/** Engines list their commands late, or only some, and these would cost the session its context. */
const sessionCommand = /^\/(clear|compact|compress|new|reset|resume|rewind|undo|fork|login|logout|model|exit|quit)$/i;
/** A zero-width space. Engines trim ordinary spaces before they look for a command. */
const commandGuard = '\u200b';

/** An engine that has commands also drops a prompt such as `/usr/bin is empty`, as one that it does not know. */
function readsAsCommand(prompt: string, commands: string[] | 'unlisted'): boolean {
  const [word = ''] = /^\S+/.exec(prompt.trimStart()) ?? [];
  if (commands === 'unlisted') return /^[/$]/.test(word);
  return word.startsWith('/')
    ? commands.length > 0 || sessionCommand.test(word)
    : word.startsWith('$') && commands.includes(word);
}

/** ACP has no way to say that text is not a command. */
export function escapeCommand(parts: Part[], commands: string[] | 'unlisted'): Part[] {
  const first = parts.find(part => part.type === 'text' && part.text.trim());
  if (first?.type !== 'text' || !readsAsCommand(first.text, commands)) return parts;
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
