// Text from engines, gates and other clients passes through here before it reaches a terminal.

/** Control characters, and those that reorder the text around them. */
const unsafe = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const colourCodes = /\p{Cc}\[[\d;:]*m/gu;

const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Spells out every character that could hide part of the text. For what a person is asked to approve. */
export const exact = (text: string): string =>
  text.replace(unsafe, character => ('\n\t'.includes(character) ? character : escapeCharacter(character)));

/** Harmless and easy to read: a program's colours and CRLF line ends are dropped, not spelled out. */
export const plain = (text: string): string =>
  exact(text.replace(colourCodes, code => (code.startsWith('\x1b') ? '' : code)).replaceAll('\r\n', '\n'));

export function oneLine(text: string, limit = 100): string {
  const line = plain(text.trimStart().slice(0, 4 * limit))
    .replace(/\s+/g, ' ')
    .trimEnd();
  return line.length > limit ? `${line.slice(0, limit - 1).toWellFormed()}…` : line;
}

export const indent = (text: string, margin = '  '): string => text.replace(/^(?=.)/gm, margin);

/** The last lines of a long output. */
export function lastLines(text: string, count: number): string {
  const lines = text.trimEnd().split('\n');
  return (lines.length > count ? [`[${lines.length - count} lines before]`, ...lines.slice(-count)] : lines).join('\n');
}

/** JSON means the same with these escaped, and can then be shown safely. */
export const safeJson = (value: unknown, spaces?: number): string => exact(JSON.stringify(value, undefined, spaces));
