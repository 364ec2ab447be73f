// What an engine can do to its pipes, as a client of the real binary sees it.
import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {startDaemon} from '../support/daemon.js';
import {type Flags, fakeEngine, logOf, script} from '../support/fake.js';
import {eventually, survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';

/** A daemon with two engines: `odd` has the flags, and `plain` none. */
function setUp(t: ExecutionContext, flags: Flags = {}) {
  const log = join(scratch(), 'log');
  const daemon = startDaemon(t, {config: {engines: {odd: fakeEngine({...flags, log}), plain: fakeEngine()}}});
  async function begin(profileId: string, text: string) {
    const {sessionId} = await daemon.call('agent/create_session', {profileId});
    await daemon.call('agent/prompt', {sessionId, text});
    return {sessionId, lastRun: async () => (await daemon.call('agent/wait', {sessionId})).lastRun};
  }
  /** Starts a run on `plain` that is in mid-stream until the returned function is called for its result. */
  async function bystander() {
    const gate = join(daemon.cwd, 'gate');
    const {lastRun} = await begin('plain', script({say: 'before '}, {waitFor: gate}, {say: 'after'}));
    await daemon.notified('agent/event', ({type}) => type === 'message_delta');
    return () => {
      writeFileSync(gate, '');
      return lastRun();
    };
  }
  return {
    daemon,
    begin,
    bystander,
    run: async (text: string) => (await begin('odd', text)).lastRun(),
    pids: (): number[] => logOf(log).flatMap(({started, pid}) => (started ? pid : [])),
  };
}

test('noise between frames does not stop a turn, and little of it reaches the log', async t => {
  const {daemon, run} = setUp(t, {banner: 'Welcome to Odd 1.0'});
  const noise = [{raw: '\u001b[32mready\u001b[0m\n42\nnull\n[1]\n{"half":\n{}\n'}, {longLine: 100_000}];

  const lastRun = await run(script({say: 'one '}, {repeat: 100, steps: noise}, {say: 'two'}));
  await daemon.end();

  t.like(lastRun, {status: 'completed', text: 'one two'});
  t.regex(daemon.stderr, /Welcome to Odd/);
  t.false(daemon.stderr.includes('\u001b'));
  t.true(daemon.stderr.length < 4000);
});

test('text that an engine sends a byte at a time is streamed and stored exactly', async t => {
  const {daemon, run} = setUp(t, {bytewise: true});
  const text = '日本語 🙂\u2028\u2029 end';

  // The cut between the two deltas falls inside the emoji.
  const lastRun = await run(script({say: text, split: 5}));

  const deltas = daemon.received('agent/event').filter(({type}) => type === 'message_delta');
  t.is(deltas.map(({payload}) => payload.delta.text).join(''), text);
  t.is(lastRun.text, text);
});

test('an engine that floods stderr before its handshake starts, and only a tail is kept', async t => {
  const {run} = setUp(t, {stderrBytes: 10 * 2 ** 20});

  const {status, text, error} = await run(script({say: 'up'}, {stderr: 'last words'}, {crash: 9}));

  t.deepEqual([status, text, error.code], ['interrupted', 'up', 'engine_crashed']);
  t.regex(error.message, /exited with code 9.*eeelast words$/s);
  t.true(error.message.length < 5000);
});

test('a line past the frame limit fails that run by name, once, and other sessions go on', async t => {
  const {run, bystander, pids} = setUp(t);
  const finish = await bystander();

  const {error} = await run(script({longLine: 64 * 2 ** 20 + 1}, {say: 'after'}));

  t.like(error, {code: 'engine_crashed', message: 'Engine odd sent a message over the frame limit of 64 MiB.'});
  t.like(await finish(), {status: 'completed', text: 'before after'});
  t.is(pids().length, 1);
  t.deepEqual(await survivors(pids()), []);
});

test('an engine that closes its stdin under a large prompt fails its own run only', async t => {
  const {run, bystander} = setUp(t, {closeStdin: true});
  const finish = await bystander();

  const {error} = await run('x'.repeat(1_000_000));

  t.like(error, {code: 'engine_crashed', message: 'Engine odd closed its input.'});
  t.like(await finish(), {status: 'completed', text: 'before after'});
});

test('an engine that exits before its handshake fails the run with what it wrote', async t => {
  const {run, pids} = setUp(t, {exit: 2, stderrBytes: 3});

  t.like(await run('hello'), {
    error: {code: 'engine_crashed', message: 'Engine odd exited with code 2. Its stderr ended: eee'},
  });
  t.is(pids().length, 1);
});

test('when our stdin closes in mid-frame, the daemon exits and leaves no engine', async t => {
  const {daemon, run, pids} = setUp(t, {stubborn: true});
  await run('hello');

  daemon.child.stdin.write('{"jsonrpc":"2.0","id":9,"meth');

  t.like(await daemon.end(), {code: 0});
  t.notRegex(daemon.stderr, /\n\s+at /);
  t.deepEqual(await survivors(pids(), 0), []);
});

test('when the reader of our stdout goes away in mid-turn, the daemon exits and leaves no engine', async t => {
  const {daemon, begin, pids} = setUp(t, {stubborn: true, ignoreCancel: true});
  await begin('odd', script({repeat: 1e6, steps: [{say: 'more'}, {sleep: 10}]}));
  await eventually(() => pids().length);

  daemon.child.stdout.destroy();

  t.like(await daemon.exited, {signal: null});
  t.notRegex(daemon.stderr, /\n\s+at /);
  t.deepEqual(await survivors(pids(), 0), []);
});
