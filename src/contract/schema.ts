import {type Type, type} from 'arktype';
import {type ErrorCode, Refusal} from './errors.js';

/**
 * Schemas are built on first use. Building one takes about 0.4 ms, so building all of them at load would double the
 * time to the first reply.
 */
export function lazy<T>(build: () => T): () => T {
  let built: T | undefined;
  return () => {
    built ??= build();
    return built;
  };
}

export type Schema<T = unknown> = () => Type<T>;

/** The value that a lazy schema gives. */
export type Infer<S extends () => {infer: unknown}> = ReturnType<S>['infer'];

const maxSummary = 1000;

/** A schema lists every fault that it finds, so millions of bad items would take minutes and all memory. */
const maxValues = 70_000;

/** How much of the allowance is left after the value's members, at every depth. It stops counting below zero. */
function roomAfter(value: unknown, room: number): number {
  if (typeof value !== 'object' || value === null) return room;
  const members = Array.isArray(value) ? value : Object.values(value);
  let left = room - members.length;
  for (const member of members) {
    if (left < 0) break;
    left = roomAfter(member, left);
  }
  return left;
}

/** Checks a value, or refuses it with a message that names each bad field. */
export function decode<S extends () => {(value: unknown): unknown; infer: unknown}>(
  schema: S,
  value: unknown,
  code: ErrorCode = 'validation',
): Infer<S> {
  if (roomAfter(value, maxValues) < 0) throw new Refusal(code, `the input holds more than ${maxValues} JSON values`);
  const result = schema()(value);
  if (result instanceof type.errors) {
    throw new Refusal(code, result.summary.slice(0, maxSummary).replaceAll('\n', '; ').toWellFormed());
  }
  return result;
}
