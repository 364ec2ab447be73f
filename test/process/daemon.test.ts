import {cpSync, readdirSync, readFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {execa} from 'execa';
import {connect} from '../../src/client/index.js';
import {bin, sandbox, startDaemon} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';
import {scratchRepository} from '../support/git.js';
import {descendantsOf, eventually, survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';

const pidIn = ({cwd}: {cwd: string}, file: string) =>
  eventually(() => readdirSync(cwd).includes(file) && Number(readFileSync(join(cwd, file), 'utf8')));

const stubborn = {engines: {fake: fakeEngine({stubborn: true, ignoreCancel: true})}};
const longJob = script({child: 'child'}, {tool: 'work', during: [{sleep: 60_000}]});

/** Adopts the orphans of its command in place of init (36 is PR_SET_CHILD_SUBREAPER), and never collects them. */
const subreaper = `
import ctypes, signal, subprocess, sys
assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0
subprocess.run(sys.argv[1:])
signal.pause()`;

/** A daemon in a repository, whose engine ignores every request to stop and has a child in another session. */
async function stubbornRun(t: ExecutionContext) {
  const temporary = scratch();
  const daemon = startDaemon(t, {config: stubborn, cwd: scratchRepository(), env: {TMPDIR: temporary}});
  await daemon.call('agent/create_session', {profileId: 'fake'});
  await daemon.call('agent/prompt', {text: longJob});
  await daemon.notified('agent/event', event => event.type === 'tool_call_requested');
  const started = descendantsOf(daemon.pid);
  t.true(started.includes(await pidIn(daemon, 'child')));
  return {daemon, started, temporary};
}

for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
  test.serial(`${signal} of the daemon leaves no engine, child, reaper or temporary file`, async t => {
    const {daemon, started, temporary} = await stubbornRun(t);
    await daemon.kill(signal);
    t.deepEqual(await survivors(started), []);
    t.deepEqual(readdirSync(temporary), []);
  });
}

// Only Linux has subreapers.
if (process.platform === 'linux') {
  test.serial('SIGKILL of the daemon leaves nothing behind under a subreaper either', async t => {
    const {cwd, env} = sandbox(t, {config: stubborn});
    const parent = execa('python3', ['-c', subreaper, process.execPath, bin, 'serve'], {
      cwd,
      env,
      extendEnv: false,
      buffer: false,
      reject: false,
    });
    t.teardown(() => parent.kill());
    const client = connect(parent.stdout, parent.stdin);
    const {pid} = await client.call('initialize');
    const {sessionId} = await client.call('agent/create_session', {profileId: 'fake'});
    for await (const {type} of client.run({sessionId, text: longJob})) if (type === 'tool_call_requested') break;
    const started = descendantsOf(pid);
    t.true(started.includes(await pidIn({cwd}, 'child')));

    process.kill(pid, 'SIGKILL');

    t.deepEqual(await survivors(started), []);
    t.deepEqual(descendantsOf(parent.pid!), []);
  });
}

test.serial('a gate dies with the daemon', async t => {
  const daemon = startDaemon(t, {config: {engines: {fake: fakeEngine()}}});
  const gates = [{kind: 'slow', command: 'trap "" TERM; sleep 60 & echo $! > child; wait'}];
  await daemon.call('work/run', {prompt: 'hi', profiles: ['fake'], gates});
  const child = await pidIn(daemon, 'child');
  await daemon.kill();
  t.deepEqual(await survivors([child]), []);
});

test.serial(
  'when 50 sessions go idle, processes and descriptors return to where they were, and each resumes',
  async t => {
    const daemon = startDaemon(t, {
      config: {engineIdleMs: 0, maxEngines: 4, engines: {fake: fakeEngine({history: scratch()})}},
    });
    const create = async () => (await daemon.call('agent/create_session', {profileId: 'fake'})).sessionId;
    async function ask(sessionId: string, text: string) {
      await daemon.call('agent/prompt', {sessionId, text});
      return (await daemon.call('agent/wait', {sessionId})).lastRun.text;
    }
    const onlyReaperLeft = () => eventually(() => descendantsOf(daemon.pid).length === 1);
    const descriptors = async () =>
      process.platform === 'linux'
        ? readdirSync(`/proc/${daemon.pid}/fd`).length
        : (await execa('lsof', ['-p', String(daemon.pid)], {lines: true})).stdout.length;
    await ask(await create(), 'warm up');
    await onlyReaperLeft();
    const baseline = await descriptors();

    const sessions = await Promise.all(Array.from({length: 50}, create));
    await Promise.all(sessions.map(sessionId => ask(sessionId, `I am ${sessionId}`)));
    await onlyReaperLeft();
    await eventually(async () => (await descriptors()) <= baseline);

    const contexts = await Promise.all(sessions.map(sessionId => ask(sessionId, script({echo: 'context'}))));
    t.deepEqual(
      contexts.map(context => JSON.parse(context)[0].text),
      sessions.map(sessionId => `I am ${sessionId}`),
    );
  },
);

test.serial('a sqlite3 binding that was never built is named in one line, with the remedy', async t => {
  const installed = scratch({
    'node_modules/sqlite3/index.js': "throw new Error('Could not locate the bindings file. Tried:\\n a\\n b');",
  });
  for (const part of ['bin', 'dist', 'package.json'])
    cpSync(join(dirname(bin), '..', part), join(installed, part), {recursive: true});
  const options = {env: sandbox(t).env, extendEnv: false, input: '', reject: false};
  const {exitCode, stderr} = await execa(process.execPath, [join(installed, 'bin/roundhouse.js'), 'ls'], options);
  t.is(exitCode, 1);
  t.regex(stderr, /^roundhouse: .*sqlite3 binding.*npm rebuild sqlite3.*$/);
});
