import {existsSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {runShell} from '../../src/workspace/gate.js';
import {eventually, isAlive} from '../support/processes.js';
import {scratch} from '../support/scratch.js';

const run = (command: string, more = {}) =>
  runShell({command, cwd: scratch(), env: {PATH: process.env.PATH}, timeoutMs: 2 ** 32, ...more});

test('a gate gives its exit code and both outputs in order, and reads no input', async t => {
  t.deepEqual(await run('cat; echo 1; echo 2 >&2; echo 3; exit 7'), {
    exitCode: 7,
    timedOut: false,
    output: '1\n2\n3\n',
  });
});

test('a long output keeps whole lines from its start and end, and says how much is left out', async t => {
  const {output} = await run('seq 1000000 1999999');
  const [head, left, tail] = output.split(/\[(\d+) bytes left out]\n/) as [string, string, string];
  t.regex(head, /^1000000\n(\d{7}\n)+$/);
  t.regex(tail, /^(\d{7}\n)+1999999\n$/);
  t.is(head.length + Number(left) + tail.length, 8_000_000);
  t.true(head.length + tail.length <= 256 * 1024);
});

test('one endless line is bounded too', async t => {
  const {output} = await run('head -c 5000000 /dev/zero | tr "\\0" x');
  t.is(output.replaceAll('x', ''), `\n[${5_000_000 - 256 * 1024} bytes left out]\n`);
});

test('a gate that runs out of time never passes, even if it then exits with 0', async t => {
  const {exitCode, timedOut} = await run('trap "exit 0" TERM; sleep 60 & wait', {timeoutMs: 200});
  t.deepEqual([exitCode, timedOut], [undefined, true]);
});

test('an abort stops the gate and what it started', async t => {
  const [cwd, controller] = [scratch(), new AbortController()];
  const running = run('sleep 60 & echo $!; touch ready; wait', {cwd, signal: controller.signal});
  await eventually(() => existsSync(join(cwd, 'ready')));
  controller.abort();
  const {exitCode, timedOut, output} = await running;
  t.deepEqual([exitCode, timedOut, isAlive(Number.parseInt(output, 10))], [undefined, false, false]);
});

test('a server that a gate leaves running is ended', async t => {
  const {exitCode, output} = await run('sleep 60 & echo $!');
  t.deepEqual([exitCode, isAlive(Number(output))], [0, false]);
});

test('a gate that cannot start, or is killed, says so', async t => {
  t.regex((await run('true', {cwd: join(scratch(), 'gone')})).output, /could not start in .*gone/);
  t.deepEqual(await run('kill -KILL $$'), {timedOut: false, output: '[ended by SIGKILL]\n'});
});
