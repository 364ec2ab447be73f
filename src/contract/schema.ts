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

/** The value that a lazy schema takes. */
export type InferIn<S extends () => {inferIn: unknown}> = ReturnType<S>['inferIn'];

const maxSummary = 1000;

/** Checks a value, or refuses it with a message that names each bad field. */
export function decode<S extends () => {(value: unknown): unknown; infer: unknown}>(
  schema: S,
  value: unknown,
  code: ErrorCode = 'validation',
): Infer<S> {
  const result = schema()(value);
  if (result instanceof type.errors) {
    throw new Refusal(code, result.summary.slice(0, maxSummary).replaceAll('\n', '; ').toWellFormed());
  }
  return result;
}

export {isObject} from './object.js';
