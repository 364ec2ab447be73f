import {fileURLToPath} from 'node:url';
import {type} from 'arktype';
import test from 'ava';
import fc from 'fast-check';
import {ModelInfo, Usage} from '../../src/contract/settings.js';
import {EngineFailure} from '../../src/engines/engine.js';
import {FrameSplitter, toFrame} from '../../src/wire/frames.js';
import {parts, startEngine} from '../support/engine-host.js';
import {batchOf, damaged, fuzzing} from '../support/fuzz.js';
import {endings, samples} from './samples.js';

const puppet = fileURLToPath(new URL('../support/puppet-engine.js', import.meta.url));

const Count = type('number.integer >= 0');
const Diffs = type({path: 'string', 'oldText?': 'string', 'newText?': 'string', 'patch?': 'string'}).array();
const Content = type({type: "'text'", text: 'string'}).or({type: "'image'", mimeType: 'string', data: 'string'});
const Call = type({
  id: 'string',
  name: 'string',
  kind: "'read' | 'edit' | 'delete' | 'move' | 'search' | 'execute' | 'think' | 'fetch' | 'other'",
  'title?': 'string',
  input: 'Record<string, unknown>',
  'command?': 'string',
  locations: 'string[]',
  diffs: Diffs,
});
const Event = type.or(
  {type: "'text' | 'thinking'", text: 'string'},
  {type: "'message_end'"},
  {type: "'retry'", attempt: Count, maxRetries: Count, delayMs: Count},
  {type: "'tool_call'", call: Call},
  {type: "'tool_progress'", id: 'string', text: 'string'},
  {type: "'tool_result'", id: 'string', isError: 'boolean', content: Content.array(), 'diffs?': Diffs},
  {type: "'usage'", meter: 'string', 'usage?': Usage(), 'dollars?': 'number >= 0', 'modelId?': 'string'},
  {type: "'context'", used: Count, size: Count},
  {type: "'plan'", entries: type({content: 'string', status: "'pending' | 'in_progress' | 'completed'"}).array()},
);

const asStored = (value: unknown) => JSON.parse(JSON.stringify(value));

for (const protocol of ['acp', 'codex', 'claude', 'pi'] as const) {
  test(`${protocol}: whatever the engine sends, the turn ends and its events are well formed`, async t => {
    t.timeout(3_600_000);
    const {engine, host} = await startEngine(t, 'puppet', {
      protocol,
      command: process.execPath,
      args: [puppet, protocol],
    });
    const kinds = new Set<string>();
    const turns = fc.tuple(batchOf(damaged(samples[protocol])), fc.option(damaged(endings[protocol]), {freq: 2}));

    const property = fc.asyncProperty(turns, async ([lines, ending]) => {
      await engine.prompt(parts([...lines, ending ?? ''].join('\n'))).catch(error => {
        if (!(error instanceof EngineFailure) || error.code === 'engine_crashed') throw error;
      });
      for (const event of host.events.splice(0)) kinds.add(Event.assert(asStored(event)).type);
      for (const call of host.asked.splice(0)) Call.assert(asStored(call));
      for (const model of await engine.models()) ModelInfo().assert(model);
    });
    await fc.assert(property, {...fuzzing, timeout: 30_000, endOnFailure: true});

    t.deepEqual(
      ['text', 'tool_call', 'tool_result', 'usage'].filter(kind => !kinds.has(kind)),
      [],
    );
  });
}

const limit = 64;
const noise = fc.oneof(
  fc.uint8Array({maxLength: 2 * limit, size: 'max'}).map(bytes => Buffer.from(bytes)),
  fc
    .constantFrom('\n', '\r\n', '\r\n\r\n', '\ufeff', '{"a":"語"}', 'Content-Type: x\r\n')
    .map(text => Buffer.from(text)),
  fc
    .oneof(fc.nat(2 * limit), fc.constantFrom(-1, 1e21, ''))
    .map(size => Buffer.from(`Content-Length: ${size}\r\n\r\n`)),
);

for (const framing of ['lines', 'headers'] as const) {
  test(`${framing}: after any bytes, cut anywhere, no frame is over the limit and reading recovers`, t => {
    const read = (bytes: Buffer, cuts: number[]) => {
      const seen: string[] = [];
      const splitter = new FrameSplitter(
        limit,
        {frame: text => seen.push(text), fault: kind => seen.push(kind)},
        framing,
      );
      const ends = [...cuts.map(cut => cut % bytes.length).sort((a, b) => a - b), bytes.length];
      for (const [index, end] of ends.entries()) splitter.push(bytes.subarray(ends[index - 1] ?? 0, end));
      splitter.end();
      return seen;
    };
    // Enough blank lines to fill the longest body that the noise can announce.
    const after = Buffer.from(`${'\n'.repeat(2 * limit + 2)}${toFrame('"last"', framing)}`);

    const property = fc.property(batchOf(noise), fc.array(fc.nat(), {size: 'medium'}), (pieces, cuts) => {
      const bytes = Buffer.concat([...pieces, after]);
      const seen = read(bytes, cuts);
      t.deepEqual(seen, read(bytes, []));
      t.true(seen.every(text => Buffer.byteLength(text.replace(/\r$/, '')) <= limit));
      t.is(seen.at(-1), '"last"');
    });
    fc.assert(property, fuzzing);
  });
}
