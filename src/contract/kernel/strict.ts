import {type} from 'arktype';
import {isObject} from '../object.js';
import {decode} from '../schema.js';
import {invalid} from './refusals.js';
import {maxBodyBytes} from './values.js';

type Check = {(value: unknown): unknown; allows(value: unknown): boolean; infer: unknown};

/** Room for the largest body with every optional field spelled out as null. */
const maxExplainedLength = 4 * maxBodyBytes;

const farOver = (): Error => invalid(`The request is far over the limit of ${maxBodyBytes} bytes; put bulk in a blob`);

/** Removes a null that stands where the schema declares a field. An undeclared field stays, to be refused by name. */
function dropNull(root: unknown, issue: {path: readonly PropertyKey[]; code: string}): void {
  let parent = root;
  for (const key of issue.path.slice(0, -1)) parent = Reflect.get(Object(parent), key);
  const field = String(issue.path.at(-1));
  if (isObject(parent) && parent[field] === null && issue.code !== 'undeclared') delete parent[field];
}

/**
 * Like `decode`, but a null field reads as absent, and is removed from `value`. The schema's own complaints say where
 * those are: removing every null beforehand would reach into free-form JSON, and would cost a pass over valid input.
 */
export function decodeFields<S extends () => Check>(schema: S, value: unknown): ReturnType<S>['infer'] {
  if (schema().allows(value)) return value;
  // Listing each fault of a list of millions would exhaust the heap.
  if (JSON.stringify(value).length > maxExplainedLength) throw farOver();
  const result = schema()(value);
  if (result instanceof type.errors) for (const issue of result.issues) dropNull(value, issue);
  return decode(schema, value);
}

/** `room.values` counts down. Each value takes at least a byte, and looking at millions would take seconds. */
function flawOf(value: unknown, room: {values: number}): {path: string[]; flaw: string} | undefined {
  if (typeof value === 'string') {
    if (value.includes('\0')) return {path: [], flaw: 'must not contain U+0000'};
    return value.isWellFormed() ? undefined : {path: [], flaw: 'must not contain a lone surrogate'};
  }
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : {path: [], flaw: 'is too large a number'};
  if (typeof value !== 'object' || value === null) return undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    if (--room.values < 0) throw farOver();
    const found = flawOf(key, room) ?? flawOf(Reflect.get(value, key), room);
    if (found) return {path: [String(key), ...found.path], flaw: found.flaw};
  }
  return undefined;
}

/** Refuses what JSON can spell but the store would not give back unchanged. */
export function checkStorable(value: unknown): void {
  const found = flawOf(value, {values: maxBodyBytes});
  if (found) throw invalid(`${found.path.join('.').slice(0, 200).toWellFormed()} ${found.flaw}`);
}
