// Apart from the schemas, so that the typed client can use it without loading arktype.
export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
