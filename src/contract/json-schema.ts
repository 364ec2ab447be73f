import {inputOf} from './form.js';
import {namedSchemas} from './names.js';

/** The keywords that our schemas come out with. */
export interface JsonSchema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  const?: unknown;
  enum?: unknown[];
  pattern?: string;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: boolean | JsonSchema;
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
}

export const refPrefix = '#/components/schemas/';

/** Rules that JSON Schema cannot state, such as sizes in bytes, are left to the descriptions. */
export function spellOut(schema: () => unknown): JsonSchema {
  return inputOf(schema).toJsonSchema({dialect: null, fallback: context => context.base}) as JsonSchema;
}

/** Turns schemas into JSON Schema in which each named part is a `$ref`, and collects the parts that were used. */
export class Components {
  readonly #names = new Map(Object.entries(namedSchemas).map(([name, each]) => [JSON.stringify(spellOut(each)), name]));
  readonly #used = new Map<string, JsonSchema>();

  get schemas(): Record<string, JsonSchema> {
    return Object.fromEntries([...this.#used].sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** A `$ref`, if the schema has a name. */
  refer(schema: JsonSchema): JsonSchema {
    const name = this.#names.get(JSON.stringify(schema));
    if (!name) return this.expand(schema);
    if (!this.#used.has(name)) this.#used.set(name, this.expand(schema));
    return {$ref: refPrefix + name};
  }

  /** The schema's own level, with a `$ref` for each named part. */
  expand(schema: JsonSchema): JsonSchema {
    const {items, properties, anyOf, oneOf} = schema;
    const refer = (part: JsonSchema): JsonSchema => this.refer(part);
    return {
      ...schema,
      items: items && refer(items),
      properties: properties && Object.fromEntries(Object.entries(properties).map(([key, part]) => [key, refer(part)])),
      anyOf: anyOf?.map(refer),
      oneOf: oneOf?.map(refer),
    };
  }
}
