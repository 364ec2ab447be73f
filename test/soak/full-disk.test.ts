import {existsSync, mkdirSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {execaSync} from 'execa';
import {Daemon, sandbox} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';
import {eventually, survivors} from '../support/processes.js';
import {figure, readLog, verified} from './support.js';

/** A daemon in mid-turn, on a disk that another program has just filled. */
async function onFullDisk(t: ExecutionContext) {
  const box = sandbox(t, {config: {engines: {fake: fakeEngine()}}});
  mkdirSync(box.store);
  execaSync('mount', ['-t', 'tmpfs', '-o', 'size=16m', 'tmpfs', box.store]);
  t.teardown(() => void execaSync('umount', ['--lazy', box.store]));
  const daemon = new Daemon(t, box);
  const session = await daemon.call('agent/create_session', {profileId: 'fake', approvals: 'allow'});
  const text = script({echo: 'pid'}, {tool: 'first'}, {waitFor: 'go'}, {write: 'made', ask: true}, {say: 'done'});
  await daemon.call('agent/prompt', {...session, text});
  await daemon.notified('agent/record', ({type}) => type === 'tool_execution_finished');
  const [, {content}] = (await daemon.call('agent/messages', session)).messages;
  const ballast = join(box.store, 'ballast');
  t.throws(() => writeFileSync(ballast, Buffer.alloc(16 * 2 ** 20)), {code: 'ENOSPC'});
  return {daemon, session, enginePid: Number(content[0].text), makeRoom: () => rmSync(ballast)};
}

test('on a full disk writes are refused and reads go on, and the run carries on when space returns', async t => {
  const {daemon, session, makeRoom} = await onFullDisk(t);
  const create = (n: number) => daemon.request('kernel/create_task', {task_id: `t${n}`});

  const replies = await Promise.all(Array.from({length: 200}, (_, n) => create(n)));
  writeFileSync(join(daemon.cwd, 'go'), '');
  await eventually(() => daemon.stderr.includes('Work waits'));

  const refusals = replies.flatMap(({error}) => error ?? []);
  t.log(`${figure(refusals.length)} of 200 writes refused: ${refusals[0]?.message.replace(daemon.store, 'STORE')}`);
  t.deepEqual([...new Set(refusals.map(({data}) => data.code))], ['storage']);
  t.like(await daemon.refusal('agent/follow_up', {...session, text: 'more'}), {code: 'storage'});
  t.like(await daemon.another().call('agent/state', session), {status: 'running', queued: []});
  t.false(existsSync(join(daemon.cwd, 'made')), 'a tool must wait for its receipt');

  makeRoom();

  t.like(await daemon.call('agent/wait', session), {lastRun: {status: 'completed', text: 'done'}});
  t.true(existsSync(join(daemon.cwd, 'made')));
  const stored = (await readLog(daemon)).filter(event => /^t\d+$/.test(event.aggregate_id));
  t.deepEqual(
    stored,
    replies.flatMap(({result}) => result?.events ?? []),
  );
  t.like(await create(200), {result: {type: 'command_applied'}});
  await verified(t, daemon.box);
});

for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
  test(`after ${signal} on a full disk no engine is left, and the run is settled when space returns`, async t => {
    const {daemon, session, enginePid, makeRoom} = await onFullDisk(t);
    const acknowledged = await readLog(daemon);
    const sent = performance.now();

    await daemon.kill(signal);

    t.true(performance.now() - sent < 5000);
    t.deepEqual(await survivors([enginePid]), []);
    const next = daemon.another();
    t.deepEqual((await readLog(next)).slice(0, acknowledged.length), acknowledged);
    makeRoom();
    t.like(await next.call('agent/wait', session), {status: 'idle', lastRun: {status: 'interrupted'}});
    await verified(t, daemon.box);
  });
}
