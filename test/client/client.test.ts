import {spawn} from 'node:child_process';
import {readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {build} from 'esbuild';
import {execa} from 'execa';
import {attach, type Client, connect, RoundhouseError, type StartOptions, start} from '../../src/client/index.js';
import {bin, sandbox} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';

const config = {defaultProfile: 'fake', engines: {fake: fakeEngine()}};

function open(t: ExecutionContext, options: StartOptions = {}) {
  const {cwd, env} = sandbox(t, {config});
  const client = start({cwd, env, ...options});
  t.teardown(() => client.stop());
  return client;
}

const createSession = async (client: Client) => (await client.call('agent/create_session')).sessionId;

test('a run yields its own events, while another session streams', async t => {
  const client = open(t);

  const texts = await Promise.all(
    ['one', 'two'].map(async say => {
      const seen: string[] = [];
      for await (const {type, payload} of client.run({sessionId: await createSession(client), text: script({say})})) {
        seen.push(type === 'message_delta' ? payload.delta.text : type);
      }
      return seen;
    }),
  );

  t.deepEqual(texts, [
    ['run_started', 'one', 'turn_checkpointed', 'run_finished'],
    ['run_started', 'two', 'turn_checkpointed', 'run_finished'],
  ]);
});

test("a run's signal aborts it, and the loop still sees how it ended", async t => {
  const client = open(t);
  const controller = new AbortController();
  const params = {sessionId: await createSession(client), text: script({say: 'working'}, {wait: 'cancel'})};

  for await (const {type, payload} of client.run(params, {signal: controller.signal})) {
    if (type === 'message_delta') controller.abort();
    if (type === 'run_finished') t.is(payload.status, 'cancelled');
  }
});

test("a call's signal ends its wait, and leaves the run alone", async t => {
  const client = open(t);
  const sessionId = await createSession(client);
  await client.call('agent/prompt', {sessionId, text: script({wait: 'cancel'})});
  const controller = new AbortController();
  const reason = new Error('enough');

  const waiting = client.call('agent/wait', {sessionId}, {signal: controller.signal});
  controller.abort(reason);

  await t.throwsAsync(waiting, {is: reason});
  t.is((await client.call('agent/state', {sessionId})).status, 'running');
});

test('a refusal carries its code, its retry class and its detail', async t => {
  const client = open(t);
  await client.call('kernel/create_task', {task_id: 't'});

  const stale = client.call('kernel/transition_task', {task_id: 't', to: 'working', expected_version: 7});

  const error = await t.throwsAsync(stale, {instanceOf: RoundhouseError});
  t.like(error, {code: 'stale_version', retry: 'never', detail: {actual: 1}});
});

test('a request past the size limit is refused rather than left unanswered', async t => {
  const client = open(t);

  await t.throwsAsync(client.call('agent/prompt', {text: 'é'.repeat(9e6)}), {code: 'frame_size'});
  t.like(await client.call('kernel/health'), {ready: true});
});

test('a feed keeps what came before its first read, and ends after close', async t => {
  const client = open(t);
  const records = client.records();
  await createSession(client);
  await client.close();

  const types = [];
  for await (const {type} of records) types.push(type);

  t.is(types[0], 'session_created');
});

test('when the daemon dies, open calls, feeds and later calls all say so', async t => {
  const client = open(t);
  const {pid} = await client.call('initialize');
  const sessionId = await createSession(client);
  await client.call('agent/prompt', {sessionId, text: script({wait: 'cancel'})});
  const unsettled = [client.call('agent/wait', {sessionId}), client.notifications('kernel/events').next()];

  process.kill(pid, 'SIGKILL');

  const lost = {code: 'disconnected', message: /SIGKILL/};
  await Promise.all(unsettled.map(each => t.throwsAsync(each, lost)));
  await t.throwsAsync(client.call('kernel/health'), lost);
  await t.throwsAsync(client.events().next(), lost);
});

test('a daemon that cannot start says why in the first call', async t => {
  await t.throwsAsync(open(t, {config: 'absent.json'}).call('initialize'), {message: /absent\.json/});
  await t.throwsAsync(open(t, {command: ['no-such-program']}).call('initialize'), {
    code: 'disconnected',
    message: /Could not start no-such-program/,
  });
});

test('close lets a run finish, and stop aborts it', async t => {
  const statuses = await Promise.all(
    (['close', 'stop'] as const).map(async ending => {
      const client = open(t);
      let status: string | undefined;
      client.on('agent/event', ({type, payload}) => {
        if (type === 'run_finished') status = payload.status;
      });
      const text = script(ending === 'close' ? {sleep: 100} : {wait: 'cancel'});
      await client.call('agent/prompt', {sessionId: await createSession(client), text});
      await client[ending]();
      return status;
    }),
  );

  t.deepEqual(statuses, ['completed', 'cancelled']);
});

test('attached clients share one daemon, which outlives each', async t => {
  const {cwd, env} = sandbox(t);
  const first = attach({cwd, env});
  const {pid} = await first.call('initialize');
  await first.stop();

  const second = attach({cwd, env});
  t.like(await second.call('initialize'), {pid, capabilities: {shared: true}});
  await second.call('daemon/stop');
  await second.closed;
});

test('it connects over streams that it is given', async t => {
  const {cwd, env} = sandbox(t);
  const child = spawn(process.execPath, [bin, 'serve'], {cwd, env});
  const client = connect(child.stdout, child.stdin);

  t.like(await client.call('initialize'), {pid: child.pid});
  await client.close();
});

test('bundled as CommonJS it needs no native module or schema library, and finds roundhouse on PATH', async t => {
  const {root, cwd, env} = sandbox(t);
  const outfile = join(root, 'extension.cjs');
  const contents = `import {start} from 'roundhouse';
    const client = start();
    client.call('initialize').then(({name}) => console.log(name)).finally(() => client.close());`;
  await build({stdin: {contents, resolveDir: '.'}, bundle: true, platform: 'node', outfile, logLevel: 'error'});
  writeFileSync(join(root, 'roundhouse'), `#!/bin/sh\nexec node "${bin}" "$@"`, {mode: 0o755});

  const {stdout} = await execa('node', [outfile], {cwd, env: {...env, PATH: `${root}:${env.PATH}`}, extendEnv: false});

  t.is(stdout, 'roundhouse');
  t.notRegex(readFileSync(outfile, 'utf8'), /sqlite3|arktype/);
});

test("under Electron the editor's binary is told to run as Node", async t => {
  const {root, cwd, env} = sandbox(t);
  const editor = join(root, 'editor');
  writeFileSync(editor, '#!/bin/sh\n[ "$ELECTRON_RUN_AS_NODE" = 1 ] && exec node "$@"', {mode: 0o755});
  const extension = `process.versions.electron = '30';
    process.execPath = ${JSON.stringify(editor)};
    const client = require('roundhouse').start({cwd: ${JSON.stringify(cwd)}});
    client.call('initialize').then(({name}) => console.log(name)).finally(() => client.close());`;

  const {stdout} = await execa('node', ['-e', extension], {env, extendEnv: false});

  t.is(stdout, 'roundhouse');
});

test("an error in a listener is the program's own uncaught error, not lost", async t => {
  const {cwd, env} = sandbox(t, {config});
  const program = `const client = require('roundhouse').start({cwd: ${JSON.stringify(cwd)}});
    client.on('agent/record', () => { throw new Error('a bug of mine'); });
    client.call('agent/create_session').finally(() => client.close());`;

  await t.throwsAsync(execa('node', ['-e', program], {env, extendEnv: false}), {
    message: /Error: a bug of mine\n\s+at /,
  });
});
