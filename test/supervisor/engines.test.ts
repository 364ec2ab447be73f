import test from 'ava';
import {eventually, isAlive, survivors} from '../support/processes.js';
import {begin, Rig, rowOf} from '../support/sessions.js';

test('an engine stays warm between runs, until agent/close stops it', async t => {
  const {session} = await begin(t);
  const pid = await session.echo('pid');
  await session.hold();
  t.is(await session.refused('close'), 'run_already_active');
  session.release();
  await session.ended();
  t.is(await session.echo('pid'), pid);

  await session.call('close');

  t.false(isAlive(pid));
  t.not(await session.echo('pid'), pid);
});

test('an idle engine stops, and its session resumes', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}, config: {engineIdleMs: 20}});
  await session.run('the apple');

  t.deepEqual(await survivors(rig.pids, 20_000), []);

  t.is((await session.echo('context'))[0].text, 'the apple');
});

test('a warm engine is stopped when another daemon moves its session on', async t => {
  const {rig, session} = await begin(t);
  const pid = await session.echo('pid');

  await session.via(rig.another()).run({say: 'elsewhere'});

  t.deepEqual(await survivors([pid], 20_000), []);
});

test('runs past maxEngines wait their turn in order, can be aborted meanwhile, and displace idle engines', async t => {
  const {rig, session, daemon} = await begin(t, {config: {maxEngines: 1}});
  const [second, aborted, third] = [await rig.session(), await rig.session(), await rig.session()];
  await session.hold();
  const {attemptId} = await second.call('prompt', {text: 'second'});
  await aborted.call('prompt', {text: 'aborted'});
  await third.call('prompt', {text: 'third'});

  await aborted.call('abort');
  t.is((await aborted.ended()).status, 'cancelled');
  t.is((await rowOf(daemon, 'attempt', attemptId)).state, 'starting');
  t.is(rig.pids.length, 1);
  session.release();
  await third.ended();
  await aborted.run({say: 'last'});

  t.deepEqual(rig.prompts.slice(1, 3), ['second', 'third']);
  t.deepEqual(rig.pids.map(isAlive), [false, false, false, true]);
});

test('an engine that fails to start or dies gives its place back', async t => {
  const engines = {gone: {protocol: 'acp', command: 'no-such-engine'}};
  const {rig, session} = await begin(t, {config: {maxEngines: 1, engines}});

  await (await rig.session({profileId: 'gone'})).run('hello');
  await session.run({crash: 1});

  t.is((await (await rig.session()).run('hello')).status, 'completed');
});

test("an engine gets its client's environment and its entry's, less the marks of a parent agent", async t => {
  const env = {OURS: 'client', BOTH: 'client', CLAUDECODE: '1'};
  const {session} = await begin(t, {env, entry: {env: {BOTH: 'entry'}}});

  t.is((await session.run({say: '{{OURS}} {{BOTH}} [{{CLAUDECODE}}]'})).text, 'client entry []');
});

test('a run waiting for a place is not charged wall time', async t => {
  const rig = new Rig(t, {config: {maxEngines: 1}});
  const [first, second] = [await rig.session(), await rig.session({budget: {max_wall_ms: 100}})];
  await first.hold();
  const began = Date.now();
  const {attemptId} = await second.call('prompt', {text: 'hello'});

  await eventually(() => Date.now() - began > 400);

  t.is((await rowOf(rig.daemon, 'attempt', attemptId)).state, 'starting');
});
