import {existsSync} from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';
import test from 'ava';
import {begin, pathOf, rowOf, rowsOf} from '../support/sessions.js';

const died = {status: 'interrupted', error: {code: 'daemon_died'}};

test("the next daemon ends a dead one's run, raises attention, and sends nothing again", async t => {
  const {rig, session: first} = await begin(t, {fake: {resumes: true}});
  await first.run('the apple');
  const {runId, attemptId} = await first.prompt({tool: 'build', during: [{wait: 'cancel'}]});
  await first.event('tool_call_requested');
  const {messageId} = await first.call('follow_up', {text: 'left over'});

  const session = await rig.restart(first, 'SIGKILL');

  t.like(await session.state(), {status: 'idle', queued: [{messageId}], lastRun: {runId, ...died}});
  t.is((await rowOf(session.daemon, 'attempt', attemptId)).state, 'unknown');
  const items = await rowsOf(session.daemon, 'attention_item', {unresolved: true});
  t.like(items, [{subject_ref: `attempt/${attemptId}`}]);
  t.is((await rowsOf(session.daemon, 'evidence', {kind: 'transcript'})).length, 2);
  t.deepEqual(await rowsOf(session.daemon, 'engine_session', {open: true}), []);
  t.is(rig.pids.length, 1);

  await session.run({say: 'on we go'});
  t.deepEqual((await session.texts()).slice(-3), ['on we go', 'left over', 'ok']);
});

test('the first request after a crash already finds the session idle, be it a prompt or a listing', async t => {
  const {rig, session} = await begin(t);
  await session.hold();
  const second = await rig.restart(session, 'SIGKILL');
  await second.hold();

  const {daemon} = await rig.restart(second, 'SIGKILL');

  t.like((await daemon.call('agent/sessions')).sessions, [{status: 'idle', lastRun: died}]);
});

test('a prompt to a running daemon is accepted as soon as the owner of the last run has died', async t => {
  const {rig, session} = await begin(t);
  const other = session.via(rig.another());
  await Promise.all([session.hold(), other.state()]);

  await session.daemon.kill();

  t.is((await other.run({say: 'on we go'})).status, 'completed');
});

test('daemons that are already running see the death, and only one of them records it', async t => {
  const {rig, session} = await begin(t);
  const watchers = [rig.another(), rig.another(), rig.another()].map(daemon => session.via(daemon));
  const {approvalId} = await session.untilAsked({write: 'out.txt', ask: true});
  await Promise.all(watchers.map(watcher => watcher.call('subscribe')));

  await session.daemon.kill();

  for (const watcher of watchers) t.like((await watcher.event('run_finished')).payload, died);
  const {daemon} = rig;
  t.like(await rowsOf(daemon, 'receipt', {subject_id: approvalId}), [{to: 'deny'}]);
  t.like(await rowsOf(daemon, 'attention_item', {unresolved: true}), [{kind: 'daemon_died'}]);
  t.is(await watchers[0]!.refused('resolve_approval', {approvalId, decision: 'allow_once'}), 'approval_resolved');
  t.false(existsSync(rig.path('out.txt')));
});

test('a daemon that dies while stopping a run leaves the attempt unknown, never canceled', async t => {
  const {rig, session} = await begin(t);
  const {attemptId} = await session.hold();
  const other = session.via(rig.another());
  session.daemon.child.kill('SIGSTOP');
  await other.call('abort');

  await session.daemon.kill();

  t.like(await other.ended(), died);
  t.deepEqual((await pathOf(other.daemon, 'attempt', attemptId)).slice(-2), ['canceling', 'unknown']);
});

test('a paused daemon is never taken for dead, and acts on what it missed when it wakes', async t => {
  const {rig, session} = await begin(t);
  const {runId, approvalId} = await session.untilAsked({permission: {toolCallId: 'a'}});
  session.daemon.child.kill('SIGSTOP');
  const other = session.via(rig.another());
  await other.answer(approvalId, 'allow_once');
  await other.call('follow_up', {text: 'and then'});

  // Long enough for the other daemon to look for dead owners twice more.
  await sleep(2200);

  t.like(await other.state(), {status: 'running', runId});
  session.daemon.child.kill('SIGCONT');
  t.like(await other.ended(), {runId, status: 'completed'});
  t.deepEqual((await other.texts()).slice(1), ['allowed', 'and then', 'ok']);
});
