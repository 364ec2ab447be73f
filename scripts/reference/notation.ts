import {type JsonSchema, refPrefix} from '../../src/contract/json-schema.js';

const range = (low?: number, high?: number): string =>
  low === undefined && high === undefined ? '' : `(${low ?? ''}..${high ?? ''})`;

function objectOf({properties = {}, required = [], additionalProperties}: JsonSchema): string {
  const isTag = (key: string): number => Number(properties[key]?.const !== undefined);
  const fields = Object.entries(properties)
    .sort(([a], [b]) => isTag(b) - isTag(a))
    .map(([key, value]) => `${key}${required.includes(key) ? '' : '?'}: ${notationOf(value)}`);
  return fields.length === 0 && additionalProperties ? 'object' : `{${fields.join(', ')}}`;
}

function stringOf({description = '', pattern, minLength, maxLength}: JsonSchema): string {
  const sized = /^(?:a )?(text|line) of 1 to (\d+) bytes/.exec(description);
  if (sized) return `${sized[1]}(${sized[2]})`;
  return pattern && pattern.length <= 40 ? `/${pattern}/` : `string${range(minLength, maxLength)}`;
}

function arrayOf({items = {}, minItems, maxItems}: JsonSchema): string {
  return `[${notationOf(items)}]${range(minItems, maxItems)}`;
}

/** A schema on one line, in the notation that the reference explains. */
export function notationOf(schema: JsonSchema): string {
  const branches = schema.anyOf ?? schema.oneOf;
  if (schema.$ref) return schema.$ref.slice(refPrefix.length);
  if (branches) return branches.map(branch => notationOf(branch).replace(/^{}$/, 'object')).join(' | ');
  if ('const' in schema) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map(value => JSON.stringify(value)).join(' | ');
  if (schema.type === 'object') return objectOf(schema);
  if (schema.type === 'array') return arrayOf(schema);
  if (schema.type === 'string') return stringOf(schema);
  return schema.type ? [schema.type].flat().join(' | ') + range(schema.minimum, schema.maximum) : 'any';
}
