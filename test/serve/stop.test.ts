import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {promisify} from 'node:util';
import test from 'ava';
import sqlite3 from 'sqlite3';
import {type Daemon, sandbox, startDaemon} from '../support/daemon.js';
import {lines, outcome, outcomes, piped, request} from '../support/piped.js';
import {descendantsOf, eventually, survivors} from '../support/processes.js';
import {eventOf, startShell} from '../support/shell.js';

const job = (approvals: string, ...commands: string[]) =>
  lines(
    request(1, 'agent/create_session', {profileId: 'shell', approvals}),
    ...commands.map(text => request(2, 'agent/prompt', {text})),
    request(3, 'agent/wait'),
  );

async function startLongRun(daemon: Daemon) {
  const session = await startShell(daemon, 'touch started; sleep 600');
  await eventually(() => existsSync(join(daemon.cwd, 'started')));
  return {session, processes: descendantsOf(daemon.pid)};
}

test('a piped file does a whole job: the end of input waits for the run', async t => {
  const {replies, exitCode, stderr} = await piped(t, job('allow', 'echo done'));
  t.deepEqual([outcomes(replies), exitCode, stderr], [['1: ok', '2: ok', '3: ok'], 0, '']);
  t.like(replies.at(-1).result.lastRun, {status: 'completed', text: 'done\n'});
});

test('a client that says it is unattended has its approvals denied at once', async t => {
  const daemon = startDaemon(t);
  await daemon.call('initialize', {attended: false});
  t.like(await daemon.call('agent/wait', await startShell(daemon, 'touch made', 'ask')), {status: 'idle'});
  t.false(existsSync(join(daemon.cwd, 'made')));
});

test('the end of input denies a pending approval', async t => {
  const daemon = startDaemon(t);
  await startShell(daemon, 'touch made', 'ask');
  await eventOf(daemon, 'approval_requested');
  t.deepEqual(await daemon.end(), {code: 0, signal: null});
  await eventOf(daemon, 'run_finished');
  t.false(existsSync(join(daemon.cwd, 'made')));
});

test("a wait holds nothing back, and ends on $/cancelRequest or, for another daemon's run, at the end of input", async t => {
  const owner = startDaemon(t);
  const {session} = await startLongRun(owner);
  const other = owner.another();
  const [first, second] = [other.request('agent/wait', session, 'a'), other.request('agent/wait', session, 'b')];
  t.like(await other.call('agent/state', session), {status: 'running'});

  other.send({jsonrpc: '2.0', method: '$/cancelRequest', params: {id: 'b'}});
  t.is(outcome(await second), '"b": cancelled');
  t.like(await other.end(), {code: 0});
  t.is(outcome(await first), '"a": cancelled');
  t.like(await owner.call('agent/state', session), {status: 'running'});
});

test('--sequential ends each run before the next request, and exits 1 if one fails', async t => {
  const box = sandbox(t);
  const passed = await piped(t, job('allow', 'echo a >> out', 'echo b >> out'), ['--sequential'], box);
  t.deepEqual([passed.replies.map(outcome), passed.exitCode], [['1: ok', '2: ok', '2: ok', '3: ok'], 0]);
  t.is(readFileSync(join(box.cwd, 'out'), 'utf8'), 'a\nb\n');
  t.is((await piped(t, job('allow', 'exit 3'), ['--sequential'], box)).exitCode, 1);
  await piped(t, job('ask', 'touch made'), ['--sequential'], box);
  t.false(existsSync(join(box.cwd, 'made')));
});

const stops: Record<string, (daemon: Daemon) => unknown> = {
  SIGTERM: daemon => daemon.kill('SIGTERM'),
  SIGINT: daemon => daemon.kill('SIGINT'),
  'daemon/stop': daemon => daemon.call('daemon/stop'),
  'a closed stdout': daemon => {
    daemon.child.stdout.destroy();
    daemon.send({jsonrpc: '2.0', id: 0, method: 'initialize'});
  },
};

for (const [cause, stop] of Object.entries(stops)) {
  test.serial(`${cause} aborts the run, records that, and leaves no process`, async t => {
    const daemon = startDaemon(t);
    const {session, processes} = await startLongRun(daemon);
    await stop(daemon);
    t.deepEqual([await daemon.exited, daemon.stderr, await survivors(processes)], [{code: 0, signal: null}, '', []]);
    t.like(await daemon.another().call('agent/state', session), {status: 'idle', lastRun: {status: 'cancelled'}});
  });
}

test.serial('SIGTERM ends the daemon within 5 s while the store is locked, acknowledging nothing', async t => {
  const daemon = startDaemon(t);
  const {session, processes} = await startLongRun(daemon);
  const database = new sqlite3.Database(join(daemon.store, 'ledger.db'));
  await promisify(database.exec.bind(database))('PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE');
  const blocked = daemon.call('kernel/create_task', {task_id: 'a'}).catch(() => 'not acknowledged');
  await daemon.refusal('nothing');

  const start = performance.now();
  t.like(await daemon.kill('SIGTERM'), {code: 0});
  t.true(performance.now() - start < 5000);
  t.deepEqual([await blocked, await survivors(processes)], ['not acknowledged', []]);
  await promisify(database.close.bind(database))();
  t.like(await daemon.another().call('agent/wait', session), {lastRun: {status: 'interrupted'}});
});

test("the end of the client's process stops the daemon", async t => {
  const client = spawn('sleep', ['600']);
  t.teardown(() => client.kill());
  const daemon = startDaemon(t, {flags: [`--clientProcessId=${client.pid}`]});
  await daemon.call('initialize');
  client.kill();
  t.deepEqual(await daemon.exited, {code: 0, signal: null});
});

test('every byte of a 5 MB reply reaches a reader that comes late, and it holds up no command', async t => {
  const daemon = startDaemon(t);
  const id = 'x'.repeat(5_000_000);
  daemon.child.stdout.pause();
  const replies = Promise.all([
    daemon.request('kernel/health', {}, id),
    daemon.request('kernel/create_task', {task_id: 'a'}),
  ]);
  daemon.child.stdin.end();
  const other = daemon.another();
  await eventually(async () => (await other.request('kernel/get_projection', {projection: 'task', id: 'a'})).result);
  t.is(daemon.child.exitCode, null);

  daemon.child.stdout.resume();
  t.true((await replies).every(reply => reply.result));
  t.like(await daemon.exited, {code: 0});
});

test.serial('a client that has stopped reading does not outlast SIGTERM', async t => {
  const daemon = startDaemon(t);
  await daemon.call('initialize');
  daemon.child.stdout.pause();
  daemon.send({jsonrpc: '2.0', id: 'x'.repeat(5_000_000), method: 'initialize'});
  await eventually(() => daemon.child.stdout.readableLength > 0);
  daemon.child.kill('SIGTERM');
  const start = performance.now();
  t.deepEqual(await once(daemon.child, 'exit'), [0, null]);
  t.true(performance.now() - start < 5000);
  daemon.child.stdout.destroy();
});
