import test from 'ava';
import fc from 'fast-check';
import {FrameSplitter, toFrame} from '../../src/wire/frames.js';
import {prune} from '../../src/wire/nesting.js';

const seeded = {seed: 7, numRuns: 300};
const json = fc.jsonValue({stringUnit: fc.constantFrom('a', '"', '\\', '[', '}', ',', '\n', '\u2028', '語', '🙂')});

function split(bytes: Buffer, step: number, limit = 1 << 20) {
  const seen: unknown[] = [];
  const splitter = new FrameSplitter(limit, {frame: text => seen.push(text), fault: fault => seen.push({fault})});
  for (let at = 0; at < bytes.length; at += step) splitter.push(bytes.subarray(at, at + step));
  splitter.end();
  return seen;
}

for (const framing of ['lines', 'headers'] as const) {
  test(`${framing}: messages come out as they went in, wherever the chunks are cut`, t => {
    const property = fc.property(fc.array(json), fc.integer({min: 1, max: 50}), (values, step) => {
      const bytes = Buffer.from(values.map(value => toFrame(JSON.stringify(value), framing)).join(''));
      const read = split(bytes, step).map(text => JSON.parse(text as string));
      t.is(JSON.stringify(read), JSON.stringify(values));
    });
    fc.assert(property, seeded);
  });

  test(`${framing}: the limit is exact, wherever the chunks are cut`, t => {
    const [fits, over] = ['1'.repeat(30), '2'.repeat(31)];
    const bytes = Buffer.from([fits, over, '3'].map(text => toFrame(text, framing)).join(''));
    for (let step = 1; step < 80; step++) t.deepEqual(split(bytes, step, 30), [fits, {fault: 'size'}, '3']);
  });
}

test('any bytes give the same frames and faults, wherever the chunks are cut', t => {
  const pieces = ['Content-Length: 3', 'Content-Length: 99', 'Content-Type: x', '\r\n', '\n', '\r', '{}', ' ', '\xff'];
  const property = fc.property(fc.array(fc.constantFrom(...pieces), {size: 'medium'}), chosen => {
    const bytes = Buffer.from(chosen.join(''), 'latin1');
    t.deepEqual(split(bytes, 1, 40), split(bytes, bytes.length, 40));
  });
  fc.assert(property, seeded);
});

const depthOf = (value: unknown): number =>
  typeof value === 'object' && value ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

test('pruning finds exactly the messages of a batch that nest too deep, and leaves JSON', t => {
  const property = fc.property(fc.array(json), batch => {
    const {text, tooDeep = []} = prune(JSON.stringify(batch), 2);
    const deep = batch.flatMap((message, place) => (depthOf(message) > 2 ? [place] : []));
    t.deepEqual([...tooDeep], deep);
    t.deepEqual(
      JSON.parse(text).map(depthOf),
      batch.map(message => Math.min(depthOf(message), 2)),
    );
  });
  fc.assert(property, seeded);
});

test('a lenient reader takes a line with a stray byte, so that no reply of an engine goes missing', t => {
  const frames: string[] = [];
  const sink = {frame: (text: string) => frames.push(text), fault: t.fail, lenient: true};

  new FrameSplitter(100, sink, 'lines').push(Buffer.from('"a"\n"b\xff"\n"c"\n', 'latin1'));

  t.deepEqual(frames, ['"a"', '"b\ufffd"', '"c"']);
});
