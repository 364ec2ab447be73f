import {once} from 'node:events';
import {readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import type {Readable} from 'node:stream';
import {text} from 'node:stream/consumers';
import test from 'ava';
import {execa} from 'execa';
import {held} from '../../src/process/held.js';
import {spawnTree} from '../../src/process/spawn.js';
import {descendantsOf, isAlive, survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';

const env = {PATH: process.env.PATH};
const shell = (script: string) => spawnTree({command: 'sh', args: ['-c', script], cwd: '.', env});
const pidsFrom = async (output: Readable) => (await once(output, 'data')).join().trim().split(' ').map(Number);
const startOwner = (TMPDIR = scratch()) =>
  execa(process.execPath, ['--import=tsx', 'test/process/owner.ts'], {reject: false, env: {TMPDIR}});

test('a process gets its input and only the environment it was given', async t => {
  const tree = shell('cat; echo "[$HOME]" >&2; exit 3');
  tree.stdin.end('hello');
  t.deepEqual(await Promise.all([text(tree.stdout), text(tree.stderr), tree.exited]), ['hello', '[]\n', {exitCode: 3}]);
});

test('a program that cannot start is reported, not thrown', async t => {
  const missing = spawnTree({command: 'no-such-program', cwd: '.', env});
  missing.stdin.write('dropped');
  t.is((await missing.exited).error?.code, 'ENOENT');
  t.is(await text(missing.stdout), '');
  await missing.stop();
  t.regex((await spawnTree({command: 'sh', args: ['\0'], cwd: '.', env}).exited).error!.message, /null bytes/);
});

test('output written just before the exit waits for a late reader', async t => {
  const tree = shell('head -c 60000 /dev/zero');
  await tree.exited;
  t.is((await text(tree.stdout)).length, 60_000);
});

test('a write to a process that closed its stdin is dropped', async t => {
  const tree = shell('exec <&-; echo closed; sleep 60');
  await once(tree.stdout, 'data');
  await new Promise(resolve => tree.stdin.write(Buffer.alloc(1 << 20), resolve));
  await tree.stop(0);
  t.deepEqual(await tree.exited, {signal: 'SIGTERM'});
});

test('what a process leaves behind ends with it, and does not hold back its exit', async t => {
  const tree = shell('trap "" TERM; sleep 60 & echo $!');
  const [output] = await Promise.all([text(tree.stdout), tree.exited]);
  t.true(Number(output) > 0);
  t.deepEqual(await survivors([Number(output)]), []);
});

test('a process that leaves at EOF is never signalled', async t => {
  const tree = shell('cat');
  await tree.stop(60_000);
  t.deepEqual(await tree.exited, {exitCode: 0});
});

test('stop ends a process that ignores EOF and SIGTERM, and its child in another session', async t => {
  const tree = spawnTree({command: process.execPath, args: ['test/process/stubborn.js'], cwd: '.', env});
  const pids = await pidsFrom(tree.stdout);
  await tree.stop();
  t.deepEqual(pids.map(isAlive), [false, false]);
  t.deepEqual(await tree.exited, {signal: 'SIGKILL'});
});

test('a stubborn tree, temporary folders and the reaper are gone soon after SIGKILL of their owner', async t => {
  const temporary = scratch();
  const folders = () => readdirSync(temporary).filter(name => name.startsWith('roundhouse-'));
  const owner = startOwner(temporary);
  const pids = await pidsFrom(owner.stdout);
  const all = descendantsOf(owner.pid!);
  t.true(pids.every(pid => all.includes(pid)));
  t.is(folders().length, 1);
  owner.kill('SIGKILL');
  t.deepEqual(await survivors(all), []);
  t.deepEqual(folders(), []);
});

test('the reaper does not keep its owner alive, and leaves with it', async t => {
  const owner = startOwner();
  await pidsFrom(owner.stdout);
  const all = descendantsOf(owner.pid!);
  owner.stdin.end();
  t.is((await owner).exitCode, 0);
  t.deepEqual(await survivors(all), []);
});

test('a process gets variables whose names a shell would drop', async t => {
  const odd = {'a.b': 'x "y" $z', '-c': '=\n'};
  const tree = spawnTree({command: process.execPath, args: ['-p', 'JSON.stringify(process.env)'], cwd: '.', env: odd});
  const seen = await text(tree.stdout);
  t.like(JSON.parse(seen), odd);
  t.notRegex(seen, /CARRIED/);
});

test('a process whose first act is to kill its owner is still ended', async t => {
  const cwd = scratch();
  const launch = {command: 'sh', args: ['-c', 'echo $$ > pid; kill -KILL $PPID; exec sleep 60'], cwd, env};
  const owner = `import {spawnTree} from './src/process/spawn.ts'; spawnTree(${JSON.stringify(launch)});`;
  const {signal} = await execa(process.execPath, ['--import=tsx', '--input-type=module', '-e', owner], {reject: false});
  t.is(signal, 'SIGKILL');
  t.deepEqual(await survivors([Number(readFileSync(join(cwd, 'pid'), 'utf8'))]), []);
});

test('a program never starts if its owner goes before releasing it', async t => {
  const {args} = held({command: 'echo', args: ['started'], cwd: '.', env});
  t.like(await execa('sh', ['-c', 'exec sh "$@" 3< /dev/null', 'sh', ...args], {reject: false}), {
    exitCode: 1,
    stdout: '',
    stderr: '',
  });
});
