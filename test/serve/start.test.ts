import {existsSync, mkdirSync, readFileSync, statSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {execa} from 'execa';
import {version} from '../../src/contract/daemon.js';
import {bin, sandbox, startDaemon} from '../support/daemon.js';
import {piped, request} from '../support/piped.js';

const initialize = request(1, 'initialize');

test('--version and --help exit 0, and a usage error exits 2', async t => {
  t.like(await piped(t, '', ['--version']), {stdout: `${version}\n`, exitCode: 0});
  t.regex((await piped(t, '', ['--help'])).stdout, /^Usage: roundhouse/);
  for (const args of [['serv'], ['--seald'], ['serve', '--clientProcessId=x'], ['--store', '']]) {
    t.like(await piped(t, initialize, args), {stdout: '', exitCode: 2});
  }
});

test('the store comes from the flag, else the variable, else the data folder, and is private', async t => {
  const box = sandbox(t);
  const bare = {...box, env: {...box.env, ROUNDHOUSE_STORE: '', ROUNDHOUSE_CONFIG: ''}};
  const storeOf = async (args: string[], where = box) =>
    (await piped(t, initialize, args, where)).replies[0].result.store;
  t.is(await storeOf(['--store', 'a b/c']), join(box.cwd, 'a b/c'));
  t.is(await storeOf(['serve']), box.store);
  t.true((await storeOf([], bare)).startsWith(box.root));
  t.is(statSync(box.store).mode & 0o777, 0o700);
});

test('a new store is active, unless --sealed is given', async t => {
  t.like(await startDaemon(t).call('kernel/health'), {sealed: false});
  t.like(await startDaemon(t, {flags: ['--sealed']}).call('kernel/health'), {sealed: true});
});

test('a file serves as stdin, and as stdout', async t => {
  const {root, env} = sandbox(t);
  writeFileSync(join(root, 'in'), initialize);
  await execa('sh', ['-c', '"$0" "$1" < in > out', process.execPath, bin], {cwd: root, env, extendEnv: false});
  t.like(JSON.parse(readFileSync(join(root, 'out'), 'utf8')), {id: 1, result: {version}});
});

for (const flags of [[], ['--shared']]) {
  test(`${['serve', ...flags].join(' ')} names a store that it cannot open, and leaves it as it was`, async t => {
    const box = sandbox(t);
    const file = join(box.store, 'ledger.db');
    mkdirSync(box.store, {mode: 0o700});
    writeFileSync(file, 'not a database'.repeat(100));
    const {stdout, stderr, exitCode} = await piped(t, initialize, ['serve', ...flags], box);
    t.deepEqual([stdout, exitCode, stderr.includes(file), stderr.trim().split('\n').length], ['', 1, true, 1]);
    t.is(readFileSync(file, 'utf8'), 'not a database'.repeat(100));
  });
}

test('a bad config is named in one line, before any store is made', async t => {
  const box = sandbox(t, {config: {profils: {}}});
  const {stderr, exitCode} = await piped(t, initialize, [], box);
  t.deepEqual([exitCode, stderr.includes(box.config), existsSync(box.store)], [1, true, false]);
  t.regex(stderr, /^roundhouse: .*profils.*\n$/);
});
