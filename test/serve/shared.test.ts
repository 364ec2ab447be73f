import {once} from 'node:events';
import {chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync} from 'node:fs';
import {connect, createServer} from 'node:net';
import {dirname, join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {protocolVersion, version} from '../../src/contract/daemon.js';
import {ensurePrivate, socketPath} from '../../src/serve/shared/address.js';
import {greet, readGreeting, Welcome} from '../../src/serve/shared/greeting.js';
import {Daemon, type Options, sandbox} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';
import {lines, outcomes, piped, request} from '../support/piped.js';
import {isAlive, survivors} from '../support/processes.js';
import {eventOf, startShell} from '../support/shell.js';

/** Connects a client, and has its background daemon stopped when the test ends. */
async function attach(t: ExecutionContext, box = sandbox(t), options: Options = {}) {
  const client = new Daemon(t, box, {...options, flags: ['--shared', ...(options.flags ?? [])]});
  const {pid} = await client.call('initialize');
  t.teardown(async () => {
    if (isAlive(pid)) process.kill(pid);
    await survivors([pid]);
  });
  return {client, pid, box};
}

async function helloFrom(t: ExecutionContext, store: string, other: {version: string; protocol: number}) {
  const socket = connect(socketPath(store));
  t.teardown(() => socket.destroy());
  greet(socket, {...other, cwd: '/', env: {}, config: {}});
  return readGreeting(socket);
}

test.serial('ten clients that meet a dead socket and an empty lock file all connect to one daemon', async t => {
  const box = sandbox(t);
  writeFileSync(socketPath(box.store), '');
  writeFileSync(join(box.store, 'shared.lock'), '');
  const clients = await Promise.all(Array.from({length: 10}, () => attach(t, box)));
  t.is(new Set(clients.map(({pid}) => pid)).size, 1);
  t.is(statSync(dirname(socketPath(box.store))).mode & 0o777, 0o700);
});

test('a link to a store reaches its daemon, and two stores with long, nearly equal paths do not share one', async t => {
  const box = sandbox(t);
  const [a, b, link] = ['a', 'b', '../link'].map(name => join(box.root, 'x'.repeat(200), name));
  const pidOf = async (store: string) => (await attach(t, box, {flags: ['--store', store]})).pid;
  const first = await pidOf(a!);
  symlinkSync(a!, link!);
  t.is(await pidOf(link!), first);
  t.not(await pidOf(b!), first);
});

test('a socket folder that others can enter, or that is a link, is refused', t => {
  const {root} = sandbox(t);
  mkdirSync(join(root, 'open'));
  chmodSync(join(root, 'open'), 0o755);
  symlinkSync(root, join(root, 'link'));
  for (const name of ['open', 'link']) t.throws(() => ensurePrivate(join(root, name)), {message: /folder of your own/});
});

test('a piped file is answered in full, and the client then exits', async t => {
  const {box} = await attach(t);
  const input = lines(request(1, 'kernel/create_task', {task_id: 'a'}), 'oops', request(2, 'kernel/health'));
  const {replies, exitCode, stderr} = await piped(t, input, ['--shared'], box);
  t.deepEqual([outcomes(replies), exitCode, stderr], [['1: ok', '2: ok', 'null: parse_error'], 0, '']);
});

test('the daemon stops when it is unused, or on daemon/stop', async t => {
  const idle = await attach(t, sandbox(t, {env: {ROUNDHOUSE_SHARED_IDLE_MS: '500'}}));
  await idle.client.end();
  t.deepEqual([await survivors([idle.pid]), existsSync(socketPath(idle.box.store))], [[], false]);

  const {client, pid} = await attach(t);
  t.deepEqual(await client.call('daemon/stop'), {});
  t.deepEqual([await client.exited, client.stderr, await survivors([pid])], [{code: 0, signal: null}, '', []]);
});

test("the daemon's death fails its clients, and the next client starts another", async t => {
  const {client, pid, box} = await attach(t);
  process.kill(pid, 'SIGKILL');
  t.like(await client.exited, {code: 1});
  t.regex(client.stderr, /shared daemon died/);
  t.not((await attach(t, box)).pid, pid);
});

test('the daemon can still be reached after its socket was cleaned away', async t => {
  const {pid, box} = await attach(t);
  rmSync(socketPath(box.store));
  t.is((await attach(t, box)).pid, pid);
});

test('a daemon in use serves another version of the same protocol, and an unused one makes way', async t => {
  const {client, pid, box} = await attach(t);
  const newer = {version: '99.0.0', protocol: protocolVersion + 1};
  t.deepEqual(await helloFrom(t, box.store, {...newer, protocol: protocolVersion}), {version, pid});
  t.regex(Welcome().assert(await helloFrom(t, box.store, newer)).refusal ?? '', /another protocol/);
  await client.call('initialize');

  const unused = await attach(t);
  await unused.client.end();
  t.is(await helloFrom(t, unused.box.store, newer), undefined);
  t.deepEqual(await survivors([unused.pid]), []);
});

/** Stands in for a shared daemon of version 99, and sends it one request through `serve --shared`. */
async function otherVersion(t: ExecutionContext, refusal?: string) {
  const box = sandbox(t);
  const server = createServer({allowHalfOpen: true}, async socket => {
    await readGreeting(socket);
    greet(socket, {version: '99.0.0', pid: 4242, refusal});
    socket.resume().on('end', () => socket.end('{"jsonrpc":"2.0","id":1,"result":{}}\n'));
    socket.on('error', () => {});
  });
  t.teardown(() => void server.close());
  await once(server.listen(socketPath(box.store)), 'listening');
  return piped(t, lines(request(1, 'initialize')), ['--shared'], box);
}

test('a client says so when a daemon of another version serves it, and exits 1 when one turns it away', async t => {
  const served = await otherVersion(t);
  t.deepEqual([outcomes(served.replies), served.exitCode], [['1: ok'], 0]);
  t.regex(served.stderr, /^roundhouse: .*version 99\.0\.0, pid 4242.* serves this client.*\n?$/);

  const refused = await otherVersion(t, 'it speaks another protocol.');
  t.deepEqual([refused.replies, refused.exitCode], [[], 1]);
  t.regex(refused.stderr, /^roundhouse: .*version 99\.0\.0, pid 4242.* turned away .*another protocol\.\n?$/);
});

test('an approval outlives its client: the next one finds it, answers, and the run completes', async t => {
  const {client, box} = await attach(t);
  const session = await startShell(client, 'echo done', 'ask');
  await eventOf(client, 'approval_requested');
  await client.kill();

  const next = (await attach(t, box)).client;
  const {state} = await next.call('agent/subscribe', session);
  await next.call('agent/resolve_approval', {
    ...session,
    approvalId: state.pendingApproval.approvalId,
    decision: 'allow_once',
  });
  t.like(await next.call('agent/wait', session), {lastRun: {status: 'completed', text: 'done\n'}});
});

test("each client's sessions get its own environment, directory and config", async t => {
  const {box} = await attach(t);
  for (const name of ['a', 'b']) {
    const config = {engines: {shell: {env: {FROM_CONFIG: name}}}};
    const own = sandbox(t, {store: box.store, config, env: {FROM_CLIENT: name}});
    const {client} = await attach(t, own);
    await client.call('agent/wait', await startShell(client, 'echo $FROM_CLIENT $FROM_CONFIG > seen'));
    t.is(readFileSync(join(own.cwd, 'seen'), 'utf8'), `${name} ${name}\n`);
  }
});

test('a client that joins mid-run gets the text so far, and then the same live deltas as the first', async t => {
  const {client, box} = await attach(t, sandbox(t, {config: {engines: {fake: fakeEngine()}}}));
  const delta = (of: Daemon, text: string) =>
    of.notified('agent/event', event => event.type === 'message_delta' && JSON.stringify(event).includes(text));
  const session = await client.call('agent/create_session', {profileId: 'fake'});
  await client.call('agent/prompt', {text: script({say: 'early'}, {waitFor: 'go'}, {say: 'late'})});
  await delta(client, 'early');

  const second = (await attach(t, box)).client;
  t.regex(JSON.stringify((await second.call('agent/subscribe', session)).partial), /early/);
  writeFileSync(join(box.cwd, 'go'), '');
  await Promise.all([delta(client, 'late'), delta(second, 'late')]);
});
