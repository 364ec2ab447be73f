import {mkdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {gunzipSync} from 'node:zlib';
import test from 'ava';
import {schemaVersion} from '../../src/store/schema.js';
import {listings} from '../fixtures/store.js';
import {sandbox} from '../support/daemon.js';
import {lines, piped, request} from '../support/piped.js';
import {Random} from '../support/random.js';
import {scaled, seed} from './support.js';

const whole = gunzipSync(readFileSync(new URL(`../fixtures/format-${schemaVersion}.db.gz`, import.meta.url)));
const pageBytes = 4096;

function spoil(random: Random): Buffer {
  const bytes = Buffer.from(whole);
  const page = random.below(bytes.length / pageBytes) * pageBytes;
  const way = random.weighted({bit: 5, pageHeader: 2, zeroPage: 2, cut: 1});
  if (way === 'cut') return bytes.subarray(0, page + pageBytes / 2);
  if (way === 'zeroPage') return bytes.fill(0, page, page + pageBytes);
  bytes[page + random.below(way === 'bit' ? pageBytes : 24)] ^= 1 << random.below(8);
  return bytes;
}

const requests = lines(
  ...[...listings, ['agent/sessions'], ['work/list'], ['kernel/read_events', {limit: 65_536}]].map(
    ([method, params], id) => request(id, method as string, params),
  ),
);

test('a store damaged anywhere is refused unchanged or served without a crash, and verify misses nothing', async t => {
  const box = sandbox(t);
  const file = join(box.store, 'ledger.db');
  const run = (bytes: Buffer, command: string) => {
    rmSync(box.store, {recursive: true, force: true});
    mkdirSync(box.store);
    writeFileSync(file, bytes);
    return piped(t, requests, [command], box);
  };
  const answers = ({replies}: {replies: any[]}) => replies.sort((a, b) => a.id - b.id);
  const expected = answers(await run(whole, 'serve'));
  t.is((await run(whole, 'verify')).exitCode, 0);
  const tally = {'refused at start': 0, 'found by verify': 0, 'changed no answer': 0};

  for (let trial = 0; trial < scaled(100); trial++) {
    const bytes = spoil(new Random(`${seed} ${trial}`));
    const verdict = await run(bytes, 'verify');
    const served = await run(bytes, 'serve');

    const context = `trial ${trial}: ${verdict.stdout}${verdict.stderr}${served.stderr}`;
    t.notRegex(verdict.stderr, /\n\s+at /, context);
    if (served.exitCode === 0) t.is(served.replies.length, expected.length, context);
    else t.true(served.exitCode === 1 && served.stderr.includes(file) && readFileSync(file).equals(bytes), context);
    if (verdict.exitCode === 0) t.deepEqual(answers(served), expected, context);
    tally[served.exitCode ? 'refused at start' : verdict.exitCode ? 'found by verify' : 'changed no answer']++;
  }

  for (const [outcome, count] of Object.entries(tally)) t.log(`${count} ${outcome}`);
});
