import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {parts, startEngine} from '../support/engine-host.js';
import {eventually, survivors} from '../support/processes.js';

test('an allowed command runs in the workspace, and both its outputs are the answer, in order', async t => {
  const {ask, host, cwd} = await startEngine(t, 'shell');
  const command = 'echo one; echo two >&2; /bin/pwd';

  t.is(await ask(command), `one\ntwo\n${cwd}\n`);
  t.like(host.asked, [{name: 'shell', kind: 'execute', command}]);
  t.like(host.of('tool_result'), [{isError: false, content: parts(`one\ntwo\n${cwd}\n`)}]);
});

test('a denied command does not run', async t => {
  const {engine, host, cwd} = await startEngine(t, 'shell');
  host.answer = () => false;

  t.deepEqual(await engine.prompt(parts('touch marker')), {status: 'completed'});
  t.false(existsSync(join(cwd, 'marker')));
  t.like(host.of('tool_result'), [{isError: true}]);
});

test('a non-zero exit fails the turn with its code, whatever the output says, and the next command runs', async t => {
  const {ask, host} = await startEngine(t, 'shell');

  const failure = await t.throwsAsync(ask('echo 401 unauthorized; exit 7'));

  t.like(failure, {code: 'other', message: 'The command exited with code 7.', more: {exitCode: 7}});
  t.is(host.text, '401 unauthorized\n');
  t.is(await ask('echo next'), 'next\n');
});

test('a command that starts with a slash or a dash reaches the shell as it is', async t => {
  const {ask, host} = await startEngine(t, 'shell');

  t.like(await t.throwsAsync(ask('/nowhere now')), {more: {exitCode: 127}});
  t.like(await t.throwsAsync(ask('-x')), {more: {exitCode: 127}});
  t.deepEqual(
    host.asked.map(call => call.command),
    ['/nowhere now', '-x'],
  );
});

test('a command that cannot be run is refused before anyone is asked', async t => {
  const {ask, host} = await startEngine(t, 'shell');

  await t.throwsAsync(ask(' \n'), {message: /no command/});
  await t.throwsAsync(ask('echo \0'), {message: /NUL/});
  await t.throwsAsync(ask(`echo ${'x'.repeat(200_000)}`), {message: /under 128 KiB/});
  t.deepEqual(host.asked, []);
});

test('a command that reads its input gets none, and a background job does not hold up the answer', async t => {
  const {ask, engine} = await startEngine(t, 'shell');

  const pid = Number(await ask('cat; sleep 600 & echo $!'));
  await engine.stop();

  t.deepEqual(await survivors([pid]), []);
});

test('a command that kills its process group does not take the engine with it', async t => {
  const {ask} = await startEngine(t, 'shell');

  t.like(await t.throwsAsync(ask('kill 0')), {code: 'other', message: 'The command was killed by SIGTERM.'});
  t.is(await ask('echo next'), 'next\n');
});

test('an interrupt kills the command and its children, even those that ignore SIGTERM', async t => {
  const {engine, cwd} = await startEngine(t, 'shell');
  const file = join(cwd, 'pids');
  const turn = engine.prompt(parts('trap "" TERM; sleep 600 & echo $$ $! > pids; wait'));
  const pids = await eventually(() => existsSync(file) && readFileSync(file, 'utf8'));

  engine.interrupt();

  t.deepEqual(await turn, {status: 'interrupted'});
  t.deepEqual(await survivors(pids.split(' ').map(Number)), []);
});

test('output is whole up to 16 Mi characters, and beyond that keeps its start and end', async t => {
  const {ask} = await startEngine(t, 'shell');

  t.true((await ask('yes 語😀 | head -n 500000')) === '語😀\n'.repeat(500_000));
  const long = await ask('echo first; yes | head -c 100000000; echo last');

  t.true(long.startsWith('first\n') && long.endsWith('last\n'));
  t.true(long.includes('the command printed 100000011 characters'));
  t.true(long.length < 17 * 2 ** 20);
});
