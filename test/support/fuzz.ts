// Seeded damage to well-formed messages. FUZZ_FRAMES sets how many frames each test sends, and FUZZ_SEED which.
import fc from 'fast-check';

const frames = Number(process.env.FUZZ_FRAMES ?? 2000);
const batchSize = 25;

/** For a property over `batchOf`. */
export const fuzzing = {seed: Number(process.env.FUZZ_SEED ?? 7), numRuns: Math.ceil(frames / batchSize)};

export const batchOf = <T>(frame: fc.Arbitrary<T>) => fc.array(frame, {minLength: batchSize, maxLength: batchSize});

const odd = [
  ...['null', 'true', '0', '-1', '1.5', '1e999', '9007199254740993', '""', '"__proto__"', '"constructor"', '"\\ud800"'],
  ...['[]', '[null]', '[[]]', '{}', '{"toString":1}', '{"__proto__":{"x":1}}', '{"length":1e9}'],
];
const deep = `${'['.repeat(6000)}${']'.repeat(6000)}`;
const replacement = fc.oneof(
  {weight: 30, arbitrary: fc.constantFrom(...odd)},
  {weight: 10, arbitrary: fc.json({maxDepth: 2})},
  {weight: 1, arbitrary: fc.constant(deep)},
);

/** The sample as JSON, with each value that `replace` chooses, counting from the root, given as other JSON. */
function rewrite(sample: unknown, replace: (index: number) => string | undefined) {
  let values = 0;
  const write = (value: unknown): string => {
    const other = replace(values++);
    if (other !== undefined) return other;
    if (Array.isArray(value)) return `[${value.map(write)}]`;
    if (typeof value !== 'object' || value === null) return JSON.stringify(value);
    return `{${Object.entries(value).map(([key, item]) => `"${key}":${write(item)}`)}}`;
  };
  return {json: write(sample), values};
}

/** One of the samples as a line, with up to three of its values replaced. */
export function damaged(samples: object[]) {
  const sizes = new Map(samples.map(sample => [sample, rewrite(sample, () => undefined).values]));
  const edits = fc.array(fc.tuple(fc.nat(999), replacement), {maxLength: 3});
  return fc.tuple(fc.constantFrom(...samples), edits).map(([sample, chosen]) => {
    const byIndex = new Map(chosen.map(([index, json]) => [index % sizes.get(sample)!, json]));
    return rewrite(sample, index => byIndex.get(index)).json;
  });
}
