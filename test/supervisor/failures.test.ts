import test from 'ava';
import {fakeEngine, type Step, script} from '../support/fake.js';
import {descendantsOf, eventually} from '../support/processes.js';
import {begin, Rig, rowOf} from '../support/sessions.js';

test('an engine that dies interrupts the run, and leaves its exit code and the tail of its stderr', async t => {
  const {session, daemon} = await begin(t);

  const {status, error, attemptId} = await session.run(
    {repeat: 100, steps: [{stderr: 'noise '.repeat(1000)}]},
    {stderr: '\nthe last words'},
    {crash: 7},
  );

  t.deepEqual([status, error.code], ['interrupted', 'engine_crashed']);
  t.regex(error.message, /the last words/);
  t.true(error.message.length <= 4096);
  t.like(await rowOf(daemon, 'attempt', attemptId), {state: 'failed', exit_code: 7});
});

test('an engine dies in mid-tool: the call is closed as interrupted, and prompt, fork and compact all work', async t => {
  const {rig, session} = await begin(t);
  await session.run({tool: 'build', during: [{crash: 'SIGKILL'}]});
  const [, call] = await session.messages();

  t.deepEqual(
    (await session.records()).slice(-2).map(record => record.type),
    ['tool_execution_interrupted', 'run_interrupted'],
  );
  t.is(rig.pids.length, 1);
  t.is((await session.run({say: 'on we go'})).status, 'completed');
  await session.call('fork_session', {fromMessageId: call.id});
  t.is((await session.call('compact_session', {instruction: script({say: 'summary'})})).status, 'completed');
});

test("an engine's errors are sorted by what the client should do, and none passes for success", async t => {
  const {session, daemon} = await begin(t);
  const cases: [Step, string][] = [
    [{fail: 'Authentication required', code: -32000}, 'auth_required'],
    [{fail: '429 Too Many Requests'}, 'rate_limited'],
    [{fail: '503 Service Unavailable'}, 'provider_unavailable'],
    [{fail: 'prompt is too long: 250000 tokens > 200000 maximum'}, 'context_overflow'],
    [{fail: 'something else'}, 'other'],
    [{stop: 'refusal'}, 'other'],
    [{stop: 'cancelled'}, 'other'],
  ];
  await session.run('hello');

  for (const [step, code] of cases) {
    const {status, error, attemptId} = await session.run(step);
    t.deepEqual([status, error.code], ['failed', code]);
    t.is((await rowOf(daemon, 'attempt', attemptId)).state, 'failed');
  }
});

test('an engine that is missing or logged out fails the run with its name', async t => {
  const engines = {
    gone: {protocol: 'acp', command: 'no-such-engine'},
    out: fakeEngine({failOpen: {code: -32000, message: 'Authentication required'}}),
  };
  const rig = new Rig(t, {config: {engines}});

  const gone = await (await rig.session({profileId: 'gone'})).run('hello');
  const out = await (await rig.session({profileId: 'out'})).run('hello');

  t.like([gone, out], [{status: 'failed', error: {code: 'engine_unavailable'}}, {error: {code: 'auth_required'}}]);
  t.regex(gone.error.message, /no-such-engine/);
});

test('an engine that reports an error, tries again and succeeds finishes once, as a success', async t => {
  const {session} = await begin(t);

  await session.run({stderr: 'Error: 503, retrying'}, {tool: 'fetch', error: '503'}, {tool: 'fetch'}, {say: 'got it'});

  t.deepEqual(
    session.events('run_finished').map(event => event.payload),
    [{status: 'completed'}],
  );
});

test('an engine that died while idle is replaced without failing a run', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  await session.run('the apple');
  process.kill(rig.pids[0]!, 'SIGKILL');
  await eventually(() => !descendantsOf(session.daemon.pid).includes(rig.pids[0]!));
  await session.state();

  t.is((await session.echo('context'))[0].text, 'the apple');
});

test('an answer cut at the output limit says so', async t => {
  const {session} = await begin(t);

  await session.run({say: 'half'}, {stop: 'max_tokens'});

  t.is((await session.messages())[1].stopReason, 'length');
});
