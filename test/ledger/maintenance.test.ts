import {randomBytes} from 'node:crypto';
import {cpSync, existsSync, readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {openLedger} from '../../src/ledger/open.js';
import {piped} from '../support/piped.js';
import {contentsOf, scratch} from '../support/scratch.js';
import {author, createSession, createTask, open, query, range, say, upload} from './support.js';

const original = scratch();
const large = randomBytes(1_500_000);
let headHash = '';

test.before(async () => {
  const ledger = await openLedger({folder: original});
  await createTask(ledger, 'first', 'A title\u2028é😀');
  await ledger.run(tx => [createSession(tx, 's'), say(tx, 's', 'spoken words', {record: 1}), say(tx, 's', '')]);
  await Promise.all(range(700).map(n => createTask(ledger, `task-${n}`, n % 100 ? 'short' : 'long '.repeat(300))));
  await ledger.run(tx => tx.command(author, {type: 'transition_task', task_id: 'task-0', to: 'working'}));
  await ledger.blobs.pin(await upload(ledger, large), 'evidence');
  await ledger.blobs.shred(await upload(ledger, 'shredded'));
  await ledger.blobs.chunk(await ledger.blobs.begin('a/b', 9n), 0, Buffer.from('half'));
  headHash = (await ledger.tip()).hash;
  await ledger.close();
});

function copy() {
  const folder = scratch();
  cpSync(original, folder, {recursive: true});
  return folder;
}

const run = (t: ExecutionContext, folder: string, args: string[], input = '') =>
  piped(t, input, [...args, '--store', folder]);

async function verdict(t: ExecutionContext, folder: string, ...args: string[]) {
  const {stdout, exitCode} = await run(t, folder, ['verify', '--json', ...args]);
  return {exitCode, ...JSON.parse(stdout)};
}

test('export, import and verify round-trip a store with sessions and blobs', async t => {
  const [source, target] = [copy(), join(scratch(), 'new')];
  const before = contentsOf(source);
  const {stdout: exported} = await run(t, source, ['export']);

  const imported = await run(t, target, ['import', '--json'], `\ufeff${exported.replaceAll('\n', '\r\n')}`);

  const summary = {events: 707, blobs: 4, head_hash: headHash};
  t.deepEqual(JSON.parse(imported.stdout), summary);
  t.deepEqual(readdirSync(target), ['.gitignore', 'ledger.db']);
  t.deepEqual(await verdict(t, target), {exitCode: 0, ok: true, ...summary});
  t.true((await run(t, target, ['export'])).stdout === exported);
  t.false(exported.includes('\u2028'));
  t.true(JSON.stringify(contentsOf(source)) === JSON.stringify(before));
  const ledger = await open(t, {folder: target});
  t.like(await ledger.facts('s', {fromRecord: 1, limit: 5}), {facts: [{content: 'spoken words'}]});
  t.like(await ledger.blobs.stat(await upload(ledger, large)), {pinned: true});
  t.like(await createTask(ledger, 'next'), {global_sequence: '708'});
});

const notices = test.macro({
  title: what => `verify fails on ${what}`,
  async exec(t, edit: string, expected: object) {
    const folder = copy();
    await query(folder, edit);

    t.like(await verdict(t, folder), {exitCode: 1, ok: false, ...expected});
  },
});

const event = (sequence: number) => ({damaged: 'event', sequence});
const [row, blob] = [{damaged: 'row'}, {damaged: 'blob'}];

test('changed events', notices, "UPDATE events SET body = replace(body, 'short', 'shirt') WHERE seq > 600", event(601));
test('an event that is not JSON', notices, "UPDATE events SET body = '{' WHERE seq = 7", event(7));
test('a changed hash', notices, 'UPDATE events SET hash = zeroblob(32) WHERE seq = 707', event(707));
test('a removed event', notices, 'DELETE FROM events WHERE seq = 5', event(5));
test('a changed index column', notices, 'UPDATE events SET record = 9 WHERE seq = 5', event(5));
test('a log cut short', notices, 'DELETE FROM events WHERE seq = 707', row);
test('a changed row', notices, "UPDATE rows SET body = replace(body, 'A t', 'B t')", {...row, sequence: 3});
test('a row that is not JSON', notices, "UPDATE rows SET body = '{' WHERE id = 'task-100'", row);
test("a changed row's key", notices, "UPDATE rows SET state = 'failed' WHERE id = 'task-9'", row);
test('a removed row', notices, "DELETE FROM rows WHERE id = 'task-9'", row);
test('a renamed row', notices, "UPDATE rows SET id = 'other' WHERE id = 'task-9'", row);
test('a changed blob', notices, "UPDATE parts SET bytes = CAST('spoken wards' AS BLOB) WHERE blob = 1", blob);
test('a blob cut short', notices, 'DELETE FROM parts WHERE start = 1400000', blob);
test('a removed blob', notices, 'DELETE FROM blobs WHERE id = 1', {...blob, sequence: 5});

test('verify fails on a changed byte in any copy of an id, those in indexes too', async t => {
  const bytes = readFileSync(join(original, 'ledger.db'));
  const places = [...bytes.toString('latin1').matchAll(/first/g)].map(({index}) => index);
  t.true(places.length >= 5);

  for (const place of places) {
    const folder = scratch();
    writeFileSync(join(folder, 'ledger.db'), Buffer.from(bytes).fill('F', place, place + 1));
    t.is((await run(t, folder, ['verify'])).exitCode, 1, `at ${place}`);
  }
});

test('verify --head accepts any hash of the chain and no other, beside a running daemon', async t => {
  const ledger = await open(t, {folder: copy()});
  await createTask(ledger, 'later');

  t.like(await verdict(t, ledger.folder, '--head', headHash), {exitCode: 0, events: 708});
  t.like(await verdict(t, ledger.folder, '--head', '0'.repeat(64)), {exitCode: 1, damaged: 'head'});
  t.is((await run(t, ledger.folder, ['verify', '--head', 'abc'])).exitCode, 2);
});

test('a damaged event is named by export, which gives all the rest, and refused by import', async t => {
  const folder = copy();
  await query(folder, 'UPDATE events SET body = substr(body, 2) || char(10) WHERE seq = 20');

  const {stdout, stderr, exitCode} = await run(t, folder, ['export']);

  t.deepEqual([exitCode, stderr], [0, 'roundhouse: Event 20 does not match its hash.\n']);
  const lines = stdout.trimEnd().split('\n');
  t.is(lines.filter(line => JSON.parse(line).event).length, 706);
  t.regex((await run(t, scratch(), ['import'], stdout)).stderr, /Line 21 .* Event 20 was damaged/);
  t.is(JSON.parse((await run(t, folder, ['export', '--format', 'gwk'])).stdout).length, 706);
});

test('a bad export is refused with its cause, and leaves no store', async t => {
  const {stdout: good} = await run(t, copy(), ['export']);
  const cases: [string, RegExp][] = [
    ['', /cut short after 0 lines/],
    ['[\n]\n', /not the output of a plain/],
    [good.replace('"version":1', '"version":2'), /newer Roundhouse/],
    [good.slice(0, good.indexOf('{"end"')), /cut short/],
    [good.replace('A title', 'B title'), /Line 4 .* Event 3 does not match/],
    [good.replace(btoa('spoken words'), btoa('spoken wards')), /Blob sha256:\w+ does not match/],
    [good.replace(/{"pin".*\n/, ''), /lines were written before it/],
    [good + good, /after the end/],
  ];

  for (const [input, cause] of cases) {
    const folder = scratch();
    const {exitCode, stderr} = await run(t, folder, ['import'], input);
    t.regex(stderr, cause);
    t.deepEqual([exitCode, readdirSync(folder)], [1, []]);
  }
  t.regex((await run(t, copy(), ['import'], good)).stderr, /ledger\.db exists/);
});

test('where there is no store, verify, export and gc say so and make none', async t => {
  const folder = join(scratch(), 'typo');

  for (const command of ['verify', 'export', 'gc']) {
    t.like(await run(t, folder, [command]), {exitCode: 4, stdout: ''});
  }
  t.false(existsSync(folder));
});
