import {PassThrough} from 'node:stream';
import {text} from 'node:stream/consumers';
import {setImmediate} from 'node:timers/promises';
import test from 'ava';
import {limits} from '../../src/contract/limits.js';
import {Channel} from '../../src/wire/channel.js';
import {sandbox, startDaemon} from '../support/daemon.js';
import {lines, outcomes, piped, request} from '../support/piped.js';

const withClient = (id: number, json: string) =>
  `{"jsonrpc":"2.0","id":${id},"method":"initialize","params":{"client":${json}}}`;
const sized = (id: number, bytes: number) => withClient(id, `"${'x'.repeat(bytes - withClient(id, '""').length)}"`);
const nested = (id: number, depth: number) => withClient(id, '['.repeat(depth - 2) + ']'.repeat(depth - 2));
const last = request(9, 'kernel/health');

test('a message of 16 MiB is served, and one byte more is refused', async t => {
  const size = limits.max_message_bytes;
  const {replies} = await piped(t, lines(`${sized(1, size)}\r`, sized(2, size + 1), last));
  t.deepEqual(outcomes(replies), ['1: ok', '9: ok', 'null: frame_size']);
});

test('128 levels are served and 129 refused, alone or in a batch', async t => {
  const {replies} = await piped(t, lines(nested(1, 128), nested(2, 129), `[${nested(3, 128)},${nested(4, 129)}]`));
  t.deepEqual(outcomes(replies.flat()), ['1: ok', '2: validation', '3: ok', '4: validation']);
});

test('millions of levels, closed or not, are refused under a small heap', async t => {
  const box = sandbox(t, {env: {NODE_OPTIONS: '--max-old-space-size=96'}});
  const {replies} = await piped(t, lines(nested(1, 8_000_000), '['.repeat(16_000_000), last), [], box);
  t.deepEqual(outcomes(replies), ['1: validation', '9: ok', 'null: validation']);
});

test('the longest batch is served, and one message more is refused', async t => {
  const batch = (length: number) => `[${`${request(undefined, 'ignored')},`.repeat(length - 1)}${last}]`;
  const {replies} = await piped(t, lines(batch(limits.max_batch_length), batch(limits.max_batch_length + 1)));
  t.deepEqual(outcomes(replies.flat()), ['9: ok', 'null: validation']);
});

test("a result that would take a batch's reply past its limit gives way to an error", async t => {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const channel = new Channel(input, output);
  const overhead = '{"jsonrpc":"2.0","id":1,"result":""}'.length;
  channel.onRequest(async method => 'x'.repeat(method === 'large' ? limits.max_batch_reply_bytes - overhead : 0));
  const written = text(output);
  input.end(`[${request(1, 'large')},${request(2, 'small')}]`);
  await channel.ended();
  await channel.outbox.backlog(0);
  output.end();
  t.deepEqual(outcomes(JSON.parse(await written)), ['1: ok', '2: frame_size']);
});

test('reading pauses at 512 open requests, and goes on when they turn into waits', async t => {
  const input = new PassThrough();
  const channel = new Channel(input, new PassThrough());
  const parks: (() => void)[] = [];
  channel.onRequest((_method, _params, exchange) => new Promise(() => parks.push(() => exchange.park())));
  input.end(lines(request(1, 'hang')).repeat(900));
  for (let turn = 0; turn < 3000; turn++) await setImmediate();
  t.deepEqual([parks.length, input.isPaused()], [512, true]);

  for (const park of parks) park();
  while (parks.length < 900) await setImmediate();
  for (const park of parks) park();
  await channel.ended();
});

test('a command of more values than its body has room for is refused without being measured', async t => {
  const daemon = startDaemon(t);
  const ingest = (count: number) =>
    daemon.call('kernel/ingest_record', {kind: 'memory', payload: Array(count).fill(0)});

  t.like(await ingest(32_000), {type: 'command_applied'});
  await t.throwsAsync(ingest(1_000_000), {message: /far over the limit of 65536 bytes/});
});
