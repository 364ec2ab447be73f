// Readers for what an engine sends. None throws: a value of the wrong shape reads as absent or empty, so that one odd
// field does not lose the message around it.

import {isObject} from '../contract/object.js';

export type Fields = Record<string, unknown>;

const maxDepth = 64;

export const fields = (value: unknown): Fields => (isObject(value) ? value : {});

export const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const objects = (value: unknown): Fields[] => list(value).filter(isObject);

export const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

export const texts = (value: unknown): string[] => list(value).filter(item => typeof item === 'string');

/** A finite number that is not negative. */
export const amount = (value: unknown): number | undefined =>
  typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : undefined;

export const count = (value: unknown): number | undefined => (Number.isInteger(value) ? amount(value) : undefined);

export const oneOf = <T extends string>(choices: readonly T[], value: unknown): T | undefined =>
  choices.find(choice => choice === value);

/** A tool's input. `JSON.parse` takes any nesting but `JSON.stringify` overflows the stack, so the depth is cut. */
export function toolInput(value: unknown): Fields {
  if (value === undefined || value === null) return {};
  return fields(shallow(isObject(value) ? value : {input: value}, maxDepth));
}

function shallow(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth === 0) return '[nested too deeply]';
  if (Array.isArray(value)) return value.map(item => shallow(item, depth - 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, shallow(item, depth - 1)]));
}

/** The object that a text holds as JSON, if it does. */
export function parseObject(json: string | undefined): Fields | undefined {
  try {
    const value: unknown = JSON.parse(json ?? '');
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
