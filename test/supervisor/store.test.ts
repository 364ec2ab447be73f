import {statSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {promisify} from 'node:util';
import test, {type ExecutionContext} from 'ava';
import sqlite3 from 'sqlite3';
import {script} from '../support/fake.js';
import {eventually, survivors} from '../support/processes.js';
import {begin, loggedFor, type Rig, rowsOf} from '../support/sessions.js';

/** Takes the store's write lock, and returns the way to let go. */
async function lock(t: ExecutionContext, rig: Rig) {
  const database = new sqlite3.Database(join(rig.box.store, 'ledger.db'));
  const exec = promisify(database.exec.bind(database));
  t.teardown(promisify(database.close.bind(database)));
  await exec('PRAGMA busy_timeout = 20000; BEGIN IMMEDIATE');
  return () => exec('ROLLBACK');
}

test('while another process holds the write lock for 8 s, reads are answered and the turn survives', async t => {
  const {rig, session} = await begin(t, {settings: {approvals: 'allow'}});
  const {runId} = await session.hold([], [{tool: 'build'}, {permission: {toolCallId: 'a'}}]);
  const idle = await rig.session();
  const reader = session.via(rig.another());
  await reader.state();
  const unlock = await lock(t, rig);

  session.release();
  // It has a script of its own, since it starts another run if the owner gets the lock first.
  const afterwards = script({say: 'ok'});
  const followUp = reader.call('follow_up', {text: afterwards});
  await sleep(8000);

  t.like(await session.state(), {status: 'running', runId, queued: []});
  t.is((await session.messages()).length, 1);
  t.like((await session.call('subscribe')).state, {runId});
  t.is((await idle.call('wait')).status, 'idle');
  t.deepEqual(rig.heard(), [], 'the engine hears of no approval before its receipt is on disk');
  await unlock();
  await followUp;
  t.is((await session.ended()).status, 'completed');
  t.deepEqual((await session.texts()).slice(-3), ['allowed', afterwards, 'ok']);
});

test('SIGTERM ends the daemon and its engine even while the store is locked, and recovery records it', async t => {
  const {rig, session, daemon} = await begin(t, {fake: {stubborn: true}});
  await session.hold();
  const unlock = await lock(t, rig);

  await daemon.kill('SIGTERM');

  t.deepEqual(await survivors(rig.pids), []);
  await unlock();
  t.like(await session.via(rig.daemon).ended(), {status: 'interrupted'});
});

test('a run that passes its budget is stopped even while the store is locked', async t => {
  const {rig, session} = await begin(t, {settings: {budget: {max_tool_calls: 0}}});
  await session.hold([], [{tool: 'build'}, {wait: 'cancel'}]);
  const unlock = await lock(t, rig);

  session.release();
  t.true(await eventually(() => rig.heard('session/cancel').length > 0));

  await unlock();
  t.like(await session.ended(), {status: 'cancelled', error: {code: 'budget'}});
});

test("2,000 cumulative updates of a tool's output grow the store by about the final output", async t => {
  const {rig, session: first} = await begin(t);
  await first.run({tool: 'build'});
  const session = await rig.restart(first);
  const size = () => statSync(join(rig.box.store, 'ledger.db')).size;
  const before = size();

  await session.run({tool: 'build', progress: 2000});

  const output = (await session.texts('tool_result'))[1]!;
  t.true(output.endsWith('line 1999\n'));
  t.regex(session.events('tool_execution_progress').at(-1).payload.message, /line 1999/);
  await session.daemon.end();
  t.true(size() - before < 2 * output.length + 65_536, `it grew by ${size() - before} bytes`);
});

test('a session whose content was shredded still reads, replays and runs', async t => {
  const {rig, session, daemon} = await begin(t);
  await session.run({tool: 'build', output: 'built'}, {say: 'the private answer'});
  const facts = await loggedFor(daemon, 'session', session.id);
  const [{ref}] = await rowsOf(daemon, 'evidence');
  await session.call('close');

  for (const address of new Set([ref, ...facts.flatMap(fact => fact.payload.content ?? [])])) {
    await daemon.call('kernel/blob_unpin', {address});
    await daemon.call('kernel/blob_shred', {address});
  }

  t.is((await session.state()).lastRun.text, '[content removed]');
  t.deepEqual(await session.texts(), Array(4).fill('[content removed]'));
  t.is((await session.run('again')).status, 'completed');
  t.notRegex(rig.prompts[1]!, /private/);
});
