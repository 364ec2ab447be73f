import {existsSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {startDaemon} from '../support/daemon.js';
import {fakeEngine, logOf, script} from '../support/fake.js';
import {eventually, survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';
import {rowsOf} from '../support/sessions.js';
import {config, inRepository, runJob, summary} from './support.js';

/** A gate that writes its pid, then waits until the file `go` exists. */
function heldGate() {
  const folder = scratch();
  const [pidFile, go] = [join(folder, 'pid'), join(folder, 'go')];
  return {
    gates: [{kind: 'test', command: `echo $$ > '${pidFile}'; until test -f '${go}'; do sleep 0.02; done`}],
    started: () => eventually(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8'))),
    release: () => writeFileSync(go, ''),
  };
}

test('the same taskId again returns a finished job and runs nothing', async t => {
  const daemon = startDaemon(t, {config});
  const first = await runJob(daemon, {taskId: 'once', prompt: 'go'});

  t.deepEqual(await runJob(await daemon.restart(), {taskId: 'once', prompt: 'go'}), first);
});

test('a logged-out engine uses no round, and the job carries on in the same worktree', async t => {
  const loggedOut = {
    ...config,
    engines: {...config.engines, fake: fakeEngine({failOpen: {code: -32000, message: 'Authentication required'}})},
  };
  const daemon = inRepository(t, {config: loggedOut});
  const request = {taskId: 'job', prompt: 'go', worktree: true, setup: 'echo x >> count'};
  const parked = await runJob(daemon, request);
  t.deepEqual(summary(parked), {state: 'input_required', attempts: ['1 failed auth_required']});
  t.like(await rowsOf(daemon, 'task'), [{state: 'input_required'}]);

  writeFileSync(daemon.box.config, JSON.stringify(config));
  const job = await runJob(await daemon.restart(), request);

  t.deepEqual(summary(job), {state: 'completed', attempts: ['1 failed auth_required', '1 succeeded']});
  t.is(job.attempts[1].worktree, parked.attempts[0].worktree);
  t.is(readFileSync(join(job.attempts[1].worktree, 'count'), 'utf8'), 'x\n');
});

for (const signal of ['SIGKILL', 'SIGTERM'] as const) {
  test(`after ${signal} among the gates, the gates run again and the engine does not`, async t => {
    const gate = heldGate();
    const log = join(scratch(), 'log');
    const first = inRepository(t, {config: {...config, engines: {...config.engines, fake: fakeEngine({log})}}});
    const request = {taskId: 'job', prompt: 'go', worktree: true, gates: gate.gates};
    await first.call('work/run', request);
    const pid = await gate.started();

    const second = await first.restart(signal);
    t.deepEqual(await survivors([pid]), []);
    t.like(await second.call('work/wait', {taskId: 'job'}), {state: 'input_required'});
    t.deepEqual(await rowsOf(second, 'lease', {state: 'held'}), []);
    t.like(await rowsOf(second, 'gate'), [{verdict: 'partial'}]);
    gate.release();

    t.deepEqual(summary(await runJob(second, request)), {state: 'completed', attempts: ['1 succeeded pass']});
    t.is(logOf(log).filter(entry => entry.method === 'session/prompt').length, 1);
  });
}

test('another daemon cancels a job in its gate', async t => {
  const gate = heldGate();
  const owner = inRepository(t);
  const {taskId} = await owner.call('work/run', {prompt: 'go', worktree: true, gates: gate.gates});
  const pid = await gate.started();
  const other = owner.another();

  await other.call('work/cancel', {taskId});

  t.deepEqual(summary(await other.call('work/wait', {taskId})), {state: 'canceled', attempts: ['1 succeeded']});
  t.deepEqual(await survivors([pid]), []);
  t.deepEqual(await rowsOf(other, 'lease', {state: 'held'}), []);
});

test("cancelling a job's task in the kernel stops its run", async t => {
  const daemon = startDaemon(t, {config});
  const {taskId} = await daemon.call('work/run', {prompt: script({say: 'on it'}, {wait: 'cancel'})});
  await daemon.notified('agent/event', event => event.type === 'message_delta');

  await daemon.call('kernel/transition_task', {task_id: taskId, to: 'canceled', expected_version: 2});

  t.deepEqual(summary(await daemon.call('work/wait', {taskId})), {state: 'canceled', attempts: ['1 canceled aborted']});
});

test('a job is finished before the daemon exits at the end of its input', async t => {
  const daemon = startDaemon(t, {config});
  await daemon.call('work/run', {taskId: 'job', prompt: 'go', gates: [{kind: 'test', command: 'true'}]});

  const job = await (await daemon.restart()).call('work/get', {taskId: 'job'});

  t.deepEqual(summary(job), {state: 'completed', attempts: ['1 succeeded pass']});
});

test("a job's engine is stopped when the job ends", async t => {
  const {text} = await runJob(startDaemon(t, {config}), {prompt: script({echo: 'pid'})});

  t.deepEqual(await survivors([Number(text)]), []);
});
