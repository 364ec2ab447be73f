import {type} from 'arktype';
import {isObject} from './object.js';
import {lazy} from './schema.js';

const formFields = new WeakMap<object, () => type.Any>();

/** `metadata` is the caller's own JSON, where null is a value. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const given = Object.entries(value).filter(([, member]) => member !== null);
  return Object.fromEntries(given.map(([key, member]) => [key, key === 'metadata' ? member : withoutNulls(member)]));
}

/**
 * Params that people write by hand. Null reads as absent, because many languages send it for an unset field. An unknown
 * field is refused by name, so that a mistyped `aprovals` cannot pass for the default.
 */
export function form<T extends type.Any>(build: () => T): () => T {
  const fields = lazy((): type.Any => build().onUndeclaredKey('reject'));
  const schema = lazy(() => type('object').pipe(withoutNulls, fields()) as type.Any as T);
  formFields.set(schema, fields);
  return schema;
}

/** What a client may send, to document it. A form takes any object in, so it is its fields that say. */
export const inputOf = (schema: () => unknown): type.Any => ((formFields.get(schema) ?? schema)() as type.Any).in;
