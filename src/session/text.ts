// Fits an engine's text and names into the contract's grammars and limits.
import {fitsJson, maxArgumentsBytes, maxArgumentsDepth, maxTextBlockBytes} from '../contract/agent/content.js';

const encoder = new TextEncoder();

/** The contract allows neither NUL nor half a surrogate pair. */
export const cleanText = (text: string): string => text.replaceAll('\0', '\uFFFD').toWellFormed();

/** The longest start of the text that fits, ending on a whole character. */
export function headOf(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(maxBytes)).read);
}

export function* splitText(text: string, maxBytes: number): Generator<string> {
  for (let rest = text; rest; ) {
    const piece = headOf(rest, maxBytes);
    yield piece;
    rest = rest.slice(piece.length);
  }
}

/** Marks the cut, if there is one. */
export function shorten(text: string, maxBytes: number): string {
  return headOf(text, maxBytes).length === text.length ? text : `${headOf(text, maxBytes - 3)}…`;
}

export const toLine = (text: string, maxBytes: number): string => shorten(text, maxBytes).replace(/\p{Cc}/gu, ' ');

export const textBlocks = (text: string): {type: 'text'; text: string}[] =>
  Array.from(splitText(cleanText(text), maxTextBlockBytes), piece => ({type: 'text', text: piece}));

export function toToolName(name: string): string {
  const lower = name.toLowerCase().replace(/[^a-z0-9_.-]+/g, '_');
  return (/^[a-z]/.test(lower) ? lower : `tool${lower && '_'}${lower}`).slice(0, 128);
}

/** Applies a change to every string of a JSON value, keys included. What lies deeper than `depth` is left out. */
export function mapStrings<T>(value: T, change: (text: string) => string, depth = maxArgumentsDepth): T {
  if (typeof value === 'string') return change(value) as T;
  if (typeof value !== 'object' || value === null) return value;
  if (depth === 0) return '…' as T;
  const inner = (member: unknown): unknown => mapStrings(member, change, depth - 1);
  if (Array.isArray(value)) return value.map(inner) as T;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [change(key), inner(member)])) as T;
}

/** Shortens the longest strings until the whole fits. */
export function fitArguments(input: Record<string, unknown>): Record<string, unknown> {
  let fitted = input;
  for (let limit = maxArgumentsBytes / 2; limit >= 32; limit /= 8) {
    if (fitsJson(fitted, maxArgumentsBytes, maxArgumentsDepth)) return fitted;
    fitted = mapStrings(fitted, text => shorten(text, limit));
  }
  return {truncated: shorten(JSON.stringify(fitted), maxArgumentsBytes / 8)};
}
