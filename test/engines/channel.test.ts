import {join} from 'node:path';
import test from 'ava';
import {parts, startEngine} from '../support/engine-host.js';
import {fakeEngine, logOf, script} from '../support/fake.js';
import {eventually, survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';

test('a crash gives the exit code and the end of stderr, after all that the engine had said', async t => {
  const {ask, host} = await startEngine(t, 'fake', fakeEngine());

  const failure = await t.throwsAsync(ask(script({deltas: 5000}, {stderr: '\u001b[31mout of luck\n'}, {crash: 3})));

  const message = 'Engine fake exited with code 3. Its stderr ended: out of luck';
  t.like(failure, {code: 'engine_crashed', message, more: {exitCode: 3}});
  t.is(host.text.length, 5000);
  t.like(await t.throwsAsync(ask('again')), {message});
});

test('the cut that starts a stderr tail never leaves the end of a secret', async t => {
  const {ask} = await startEngine(t, 'fake', fakeEngine({}, {API_KEY: 'first half second half'}));

  const {message} = await t.throwsAsync(ask(script({stderr: `{{API_KEY}}${'.'.repeat(3594)}`}, {crash: 1})));

  t.true(message.endsWith(`ended: …${'.'.repeat(3594)}`));
});

test('a start that is given up leaves no process', async t => {
  const log = join(scratch(), 'log');
  const controller = new AbortController();
  const starting = startEngine(t, 'fake', fakeEngine({hang: true, stubborn: true, log}), {signal: controller.signal});
  const {pid} = await eventually(() => logOf(log)[1]);

  controller.abort();

  t.like(await t.throwsAsync(starting), {code: 'aborted'});
  t.deepEqual(await survivors([pid], 0), []);
});

test('a missing engine is named, with the way to install it', async t => {
  const failure = await t.throwsAsync(startEngine(t, 'gemini', {env: {PATH: scratch()}}));

  t.like(failure, {code: 'engine_unavailable'});
  t.regex(failure.message, /needs gemini.*npm install -g @google\/gemini-cli/);
});

test('an engine is not read while the host is behind, and its last words are not lost if it dies', async t => {
  const {engine, host} = await startEngine(t, 'fake', fakeEngine());
  host.congestion = () => new Promise(() => {});

  await t.throwsAsync(engine.prompt(parts(script({say: 'a'}, {sleep: 50}, {say: 'b'}, {crash: 1}))));

  t.is(host.text, 'ab');
});

test('an engine that closes its input fails the turn', async t => {
  const {ask} = await startEngine(t, 'fake', fakeEngine({closeStdin: true}));

  await t.throwsAsync(ask('x'.repeat(2 ** 20)), {message: 'Engine fake closed its input.'});
});
