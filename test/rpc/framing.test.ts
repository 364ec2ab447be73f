import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {readFileSync} from 'node:fs';
import {join} from 'node:path';
import {setImmediate} from 'node:timers/promises';
import test, {type ExecutionContext} from 'ava';
import {createMessageConnection} from 'vscode-jsonrpc/node';
import {toFrame} from '../../src/wire/frames.js';
import {bin, sandbox, startDaemon} from '../support/daemon.js';
import {lines, outcomes, piped, request} from '../support/piped.js';

const health = (id: unknown) => request(id, 'kernel/health');
const title = '日本語 🙂 \u2028 \u2029 end';

test('a BOM, CRLF, blank lines and a missing last newline read like a clean file', async t => {
  const {replies, exitCode, stderr} = await piped(t, `\uFEFF${health(1)}\r\n\r\n \t\n  ${health(2)}\r\n${health(3)}`);
  t.deepEqual([outcomes(replies), exitCode, stderr], [['1: ok', '2: ok', '3: ok'], 0, '']);
});

function stockClient(t: ExecutionContext) {
  const {cwd, env} = sandbox(t);
  const args = [bin, '--stdio', `--clientProcessId=${process.pid}`];
  const child = spawn(process.execPath, args, {cwd, env});
  t.teardown(() => child.kill('SIGKILL'));
  const client = createMessageConnection(child.stdout, child.stdin);
  client.listen();
  return {child, client, cwd};
}

test('a stock vscode-jsonrpc client prompts, approves, and finds the receipt', async t => {
  const {client, cwd} = stockClient(t);
  client.onNotification('agent/event', async ({type, payload}) => {
    if (type !== 'approval_requested') return;
    await client.sendRequest('agent/resolve_approval', {approvalId: payload.approvalId, decision: 'allow_once'});
  });
  await client.sendRequest('agent/create_session', {profileId: 'shell'});
  await client.sendRequest('agent/prompt', {text: 'echo made > file'});

  t.like(await client.sendRequest('agent/wait'), {lastRun: {status: 'completed'}});
  t.is(readFileSync(join(cwd, 'file'), 'utf8'), 'made\n');
  const {records} = await client.sendRequest<any>('kernel/list_projection', {projection: 'receipt'});
  t.like(
    records.find(({receipt}: any) => receipt.action === 'approval'),
    {receipt: {to: 'allow'}},
  );
});

test('a language client is served, with the flags and the handshake that it adds', async t => {
  const {child, client} = stockClient(t);
  t.like(await client.sendRequest('initialize', {processId: 1, capabilities: {}}), {name: 'roundhouse'});
  await client.sendNotification('initialized', {});
  await client.sendRequest('kernel/create_task', {task_id: 'a', title});
  t.true(
    JSON.stringify(await client.sendRequest('kernel/get_projection', {projection: 'task', id: 'a'})).includes(title),
  );
  await t.throwsAsync(client.sendRequest('nothing'), {code: -32601});
  child.stdin.end();
  t.deepEqual(await once(child, 'close'), [0, null]);
});

test('text that arrives a byte at a time is stored exactly', async t => {
  const daemon = startDaemon(t);
  await daemon.call('initialize');
  for (const byte of Buffer.from(lines(request('slow', 'kernel/create_task', {task_id: 'a', title})))) {
    daemon.child.stdin.write(Buffer.of(byte));
    await setImmediate();
  }
  const {result} = await daemon.message(({id}) => id === 'slow');
  t.is(result.events[0].payload.title, title);
});

test('line separators are escaped on output', async t => {
  const {stdout} = await piped(t, health(title));
  t.true(stdout.includes('日本語 🙂 \\u2028 \\u2029 end'));
});

test('each kind of bad message gets its error, and the next is served', async t => {
  const cases: [string | Buffer, unknown, number, RegExp][] = [
    ['{"jsonrpc":', null, -32700, /not JSON/],
    [Buffer.of(0x22, 0xff, 0x22), null, -32700, /not UTF-8/],
    ['7', null, -32600, /JSON object/],
    ['[]', null, -32600, /empty/],
    ['{"jsonrpc":"2.0","id":{},"method":"initialize"}', null, -32600, /id must/],
    ['{"id":1,"method":"initialize"}', 1, -32600, /jsonrpc/],
    ['{"jsonrpc":"2.0","id":2,"method":3}', 2, -32600, /method/],
    ['{"jsonrpc":"2.0","id":3,"result":{}}', 3, -32600, /method/],
    [request(4, 'initialize', 'text'), 4, -32600, /params/],
    [request(5, 'initialize', [1]), 5, -32602, /params must be an object/],
    [request(6, 'constructor'), 6, -32601, /"constructor"/],
    [request(7, 'initialize', {actor: {kind: 1}}), 7, -32602, /actor\.kind/],
    [request(8, 'initialize', {client: {name: '\ud800'}}), 8, -32602, /client\.name holds a lone surrogate/],
  ];
  const input = [...cases.map(([text]) => text), health('last')].flatMap(text => [Buffer.from(text), Buffer.of(10)]);

  const {replies, exitCode} = await piped(t, Buffer.concat(input), ['serve', '--sequential']);

  for (const [place, [, id, code, message]] of cases.entries()) {
    t.like(replies[place], {id, error: {code, data: {retry: 'never'}}});
    t.regex(replies[place].error.message, message);
  }
  t.deepEqual([outcomes(replies.slice(cases.length)), exitCode], [['"last": ok'], 1]);
});

test('params may be absent, null or an empty array, and an escaped surrogate pair is text', async t => {
  const pair = '{"jsonrpc":"2.0","id":4,"method":"initialize","params":{"client":"\\ud83d\\ude42 \\\\ud800"}}';
  const {replies} = await piped(
    t,
    lines(health(1), request(2, 'kernel/health', null), request(3, 'kernel/health', []), pair),
  );
  t.deepEqual(outcomes(replies), ['1: ok', '2: ok', '3: ok', '4: ok']);
});

test('every request is answered once, under its id as sent, even when ids repeat', async t => {
  const ids = ['1', '1', '"1"', 'null', '0', '""', '1.5', '9007199254740993'];
  const {stdout} = await piped(t, lines(...ids.map(id => `{"jsonrpc":"2.0","id":${id},"method":"kernel/health"}`)));
  t.deepEqual([...stdout.matchAll(/"id":(.*?),"result"/g)].map(match => match[1]).sort(), ids.sort());
});

test('a batch gets one array, with nothing for its notifications, which are still carried out', async t => {
  const create = request(undefined, 'kernel/create_task', {task_id: 'a'});
  const get = request(1, 'kernel/get_projection', {projection: 'task', id: 'a'});
  const {replies, stderr} = await piped(t, lines(`[${create},${get},5,${request(2, 'nothing')}]`, `[${create}]`));
  t.deepEqual(replies.map(outcomes), [['1: ok', '2: unknown_method', 'null: invalid_frame']]);
  t.regex(stderr, /^roundhouse: A notification was refused: .*stale_version.*\n$/);
});

test('with headers, a block without a length and input that ends mid-frame get errors and a clean exit', async t => {
  const input = `Content-Type: text\r\n\r\n${toFrame(health(1), 'headers')}Content-Length: 50\r\n\r\n{"json`;
  const {stdout, stderr, exitCode} = await piped(t, input);
  const [before, ...replies] = stdout.split(/Content-Length: \d+\r\n\r\n/);
  t.deepEqual(outcomes(replies.map(text => JSON.parse(text))), ['1: ok', 'null: parse_error', 'null: parse_error']);
  t.deepEqual([before, stderr, exitCode], ['', '', 0]);
});
