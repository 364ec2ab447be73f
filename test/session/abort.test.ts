import {existsSync, readFileSync} from 'node:fs';
import test from 'ava';
import {eventually, survivors} from '../support/processes.js';
import {begin, held, newId, pathOf} from '../support/sessions.js';

const cancelled = {status: 'cancelled', error: {code: 'aborted'}};

test('abort stops the turn, drops the queue and says what it dropped', async t => {
  const {rig, session, daemon} = await begin(t);
  const {runId, attemptId} = await session.prompt({tool: 'build', during: held});
  await session.isHeld(runId);
  const steer = await session.call('steer', {text: 'left'});
  const followUp = await session.call('follow_up', {text: 'later'});

  t.deepEqual(await session.call('abort'), {
    runId,
    dropped: [
      {kind: 'steer', messageId: steer.messageId, text: 'left'},
      {kind: 'follow_up', messageId: followUp.messageId, text: 'later'},
    ],
  });

  t.like(await session.call('wait'), {queued: [], lastRun: {runId, ...cancelled}});
  const last = (await session.records()).slice(-2).map(record => record.type);
  t.deepEqual(last, ['tool_execution_interrupted', 'run_cancelled']);
  t.deepEqual(await pathOf(daemon, 'attempt', attemptId), ['leased', 'starting', 'running', 'canceling', 'canceled']);
  t.is((await session.run('again')).status, 'completed');
  t.is(rig.pids.length, 1);
});

test('abort before the engine is up ends the run and the process', async t => {
  const {rig, session, daemon} = await begin(t, {fake: {hang: true}});
  const [{attemptId}] = await Promise.all([session.call('prompt', {text: 'one'}), session.call('abort')]);
  t.like(await session.ended(), cancelled);
  t.deepEqual(await pathOf(daemon, 'attempt', attemptId), ['leased', 'starting', 'canceling', 'canceled']);

  await session.call('prompt', {text: 'two'});
  await eventually(() => rig.heard('initialize').length > 0);
  await session.call('abort');

  t.like(await session.ended(), cancelled);
  t.is(session.events('run_finished').length, 2);
  t.deepEqual(await survivors(rig.pids), []);
});

test('abort twice, against an engine that ignores it, ends the engine and finishes the run once', async t => {
  const {rig, session} = await begin(t, {fake: {ignoreCancel: true, stubborn: true}});
  const {runId} = await session.hold();

  const replies = await Promise.all([session.call('abort'), session.call('abort')]);

  t.deepEqual(replies, Array(2).fill({runId, dropped: []}));
  t.is(await session.refused('steer', {text: 'too late'}), 'no_active_run');
  t.like(await session.ended(), cancelled);
  t.is(session.events('run_finished').length, 1);
  t.deepEqual(await survivors(rig.pids), []);
});

test('abort with a runId stops only that run', async t => {
  const {session} = await begin(t);
  const earlier = await session.run('one');
  const {runId} = await session.hold();

  t.is(await session.refused('abort', {runId: earlier.runId}), 'no_active_run');
  t.is(await session.refused('abort', {runId: newId()}), 'no_active_run');
  t.like(await session.state(), {status: 'running', runId});
  t.like(await session.call('abort', {runId}), {runId});
});

test('a follow-up sent right behind an abort is not lost: it starts the next run', async t => {
  const {session} = await begin(t);
  const {runId} = await session.hold();

  const [, next] = await Promise.all([session.call('abort'), session.call('follow_up', {text: 'instead'})]);

  t.not(next.runId, runId);
  t.like(await session.ended(), {runId: next.runId, status: 'completed'});
  t.deepEqual(
    session.events('run_finished').map(event => event.payload.status),
    ['cancelled', 'completed'],
  );
});

test("another daemon's abort ends the command that the shell engine is running", async t => {
  const {rig, session} = await begin(t, {settings: {profileId: 'shell', approvals: 'allow'}});
  await session.call('prompt', {text: 'echo $$ > pid; exec sleep 600'});
  const pid = await eventually(() => existsSync(rig.path('pid')) && Number(readFileSync(rig.path('pid'), 'utf8')));
  const other = session.via(rig.another());

  await other.call('abort');

  t.like(await other.ended(), cancelled);
  t.like((await other.event('run_finished')).payload, cancelled);
  t.deepEqual(await survivors([Number(pid)]), []);
});
