import {cpSync, readFileSync, statSync, symlinkSync, truncateSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import test from 'ava';
import {execa} from 'execa';
import {holdWriteLock, query, range} from '../ledger/support.js';
import {bin, type Daemon, sandbox, startDaemon} from '../support/daemon.js';
import {lines, outcomes, piped, request} from '../support/piped.js';
import {scratch} from '../support/scratch.js';

const createTask = (daemon: Daemon, id: string) => daemon.call('kernel/create_task', {task_id: id});

test('sixteen daemons that start on a new store give one genesis, and every write commits', async t => {
  const first = startDaemon(t);
  const daemons = [first, ...range(15).map(() => first.another())];

  await Promise.all(
    daemons.map(async (daemon, index) => {
      for (const n of range(10)) await createTask(daemon, `${index}-${n}`);
      t.deepEqual([await daemon.end(), daemon.stderr], [{code: 0, signal: null}, '']);
    }),
  );

  t.like(JSON.parse((await piped(t, '', ['verify', '--json'], first.box)).stdout), {ok: true, events: 162});
});

test('after SIGKILL under load and a restart, everything that was acknowledged reads back', async t => {
  let daemon = startDaemon(t);
  const acknowledged: string[] = [];

  for (const round of range(3)) {
    const victim = daemon;
    const write = async (lane: number) => {
      for (let n = 0; ; n++) {
        await createTask(victim, `${round}-${lane}-${n}`);
        if (acknowledged.push(`${round}-${lane}-${n}`) % 700 === 0) victim.child.kill('SIGKILL');
      }
    };
    await Promise.allSettled(range(50).map(write));
    daemon = victim.another();
  }

  const {records} = await daemon.call('kernel/list_projection', {projection: 'task', limit: 65_536});
  const stored = new Set(records.map(({task}: any) => task.id));
  t.true(acknowledged.length >= 2100);
  t.deepEqual(
    acknowledged.filter(id => !stored.has(id)),
    [],
  );
  t.is((await piped(t, '', ['verify'], daemon.box)).exitCode, 0);
});

test('while another process holds the write lock, daemons start and read, and commands commit afterwards', async t => {
  const writer = startDaemon(t);
  await createTask(writer, 'before');
  const release = await holdWriteLock(writer.store);

  const waiting = createTask(writer, 'during');
  const {records} = await writer.another().call('kernel/list_projection', {projection: 'task'});
  t.deepEqual([records.length, writer.messages.length], [1, 1]);
  await release();

  t.like(await waiting, {watermark: '4'});
});

test('a write past the space that is left is refused and never acknowledged, and reads go on', async t => {
  const {env} = sandbox(t);
  const big = range(40).map(n => request(n, 'kernel/create_task', {task_id: `t${n}`, title: 'x'.repeat(60_000)}));
  const input = lines(...big, request('read', 'kernel/watermark'));
  // A limit on the size of files stands in for a full disk.
  const limited = ['-c', 'ulimit -f 1024 && exec "$@"', 'sh', process.execPath, bin, 'serve'];

  const {stdout} = await execa('sh', limited, {input, env, extendEnv: false});

  const replies = stdout.split('\n').map(line => JSON.parse(line));
  const applied = replies.filter(({result}) => result?.type === 'command_applied').length;
  t.is(outcomes(replies).filter(each => each.endsWith('storage')).length, 40 - applied);
  t.true(applied < 40);
  t.is(replies.find(({id}) => id === 'read').result.watermark, `${applied + 2}`);
  t.like(await query(env.ROUNDHOUSE_STORE, 'SELECT count(*) AS count FROM events'), [{count: applied + 2}]);
});

const isRefused = test.macro({
  title: what => `${what} is refused with its path, and left as it was`,
  async exec(t, spoil: (daemon: Daemon, file: string) => unknown, cause: RegExp) {
    const daemon = startDaemon(t);
    const file = join(daemon.store, 'ledger.db');
    await createTask(daemon, 't');
    await spoil(daemon, file);
    const before = readFileSync(file);

    for (const command of ['serve', 'verify', 'gc']) {
      const {exitCode, stdout, stderr} = await piped(t, lines(request(1, 'kernel/health')), [command], daemon.box);
      t.deepEqual([exitCode, stdout, stderr.split('\n').length], [1, '', 2]);
      t.true(stderr.includes(file), stderr);
      t.regex(stderr, cause);
      t.true(readFileSync(file).equals(before));
    }
  },
});

const afterExit = (spoil: (file: string) => unknown) => (daemon: Daemon, file: string) =>
  daemon.end().then(() => spoil(file));
const pragma = (text: string) => afterExit(file => query(dirname(file), `PRAGMA ${text}`));
const overwrite = (from: number) => afterExit(file => writeFileSync(file, readFileSync(file).fill('x', from)));

test('a newer store', isRefused, pragma('user_version = 99'), /newer Roundhouse/);
test("another program's database", isRefused, pragma('application_id = 0'), /another program/);
test('a file that is no database', isRefused, overwrite(0), /not a database/);
test('a store whose tables were overwritten', isRefused, overwrite(8192), /malformed/);
test(
  'a store that was cut short',
  isRefused,
  afterExit(file => truncateSync(file, statSync(file).size / 2)),
  /malformed/,
);
test(
  'a newer store whose daemon was killed',
  isRefused,
  (daemon: Daemon) => query(daemon.store, 'PRAGMA user_version = 99').then(() => daemon.kill()),
  /newer Roundhouse/,
);

test('a sqlite3 binding that was not built is one line with the remedy', async t => {
  const project = dirname(dirname(bin));
  const install = scratch();
  for (const part of ['bin', 'dist', 'package.json', 'node_modules/sqlite3/lib', 'node_modules/sqlite3/package.json']) {
    cpSync(join(project, part), join(install, part), {recursive: true});
  }
  symlinkSync(join(project, 'node_modules/bindings'), join(install, 'node_modules/bindings'));
  const options = {input: lines(request(1, 'kernel/health')), env: sandbox(t).env, extendEnv: false, reject: false};

  const {exitCode, stderr} = await execa(process.execPath, [join(install, 'bin/roundhouse.js')], options);

  t.is(exitCode, 1);
  t.regex(stderr, /^roundhouse: The sqlite3 binding did not load .*npm rebuild sqlite3.*$/);
});

test("a new store is its user's alone, and git ignores it", async t => {
  const daemon = startDaemon(t);
  await createTask(daemon, 't');

  const modes = ['', 'ledger.db', 'ledger.db-wal'].map(name => statSync(join(daemon.store, name)).mode & 0o777);

  t.deepEqual(modes, [0o700, 0o600, 0o600]);
  t.is(readFileSync(join(daemon.store, '.gitignore'), 'utf8'), '*\n');
});

test('a store is made with its parents, and one that cannot be made is refused with its path', async t => {
  const root = scratch({file: ''});
  const serve = (store: string) =>
    piped(t, lines(request(1, 'kernel/health')), ['serve', '--store', join(root, store)]);

  t.deepEqual(outcomes((await serve('a/b/c')).replies), ['1: ok']);
  const {exitCode, stderr} = await serve('file/b');
  t.is(exitCode, 1);
  t.regex(stderr, /file\/b\/ledger\.db cannot be made: ENOTDIR/);
});
