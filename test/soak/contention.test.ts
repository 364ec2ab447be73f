import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import test from 'ava';
import {holdWriteLock, range} from '../ledger/support.js';
import {type Daemon, startDaemon} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';
import {eventOf} from '../support/shell.js';
import {figure, scaled, verified} from './support.js';

/** How long each command took, in ms. */
async function writeUntil(daemon: Daemon, end: number, name: string): Promise<number[]> {
  const waits: number[] = [];
  for (let sent = performance.now(); sent < end; sent = performance.now()) {
    await daemon.call('kernel/create_task', {task_id: `${name}-${waits.length}`});
    waits.push(performance.now() - sent);
  }
  return waits;
}

test('16 daemons write to one store for a minute, with no lock error and none starved', async t => {
  const first = startDaemon(t);
  const daemons = [first, ...range(15).map(() => first.another())];
  await Promise.all(daemons.map(daemon => daemon.call('kernel/health')));
  const end = performance.now() + scaled(60_000);

  const waits = await Promise.all(daemons.map((daemon, index) => writeUntil(daemon, end, `${index}`)));

  const counts = waits.map(each => each.length);
  const all = waits.flat().sort((a, b) => a - b);
  const at = (share: number) => all[Math.floor((all.length - 1) * share)];
  t.log(`${figure(all.length)} commits, ${figure(Math.min(...counts))} to ${figure(Math.max(...counts))} a daemon`);
  t.log(`waits in ms: median ${at(0.5).toFixed(1)}, 99th percentile ${figure(at(0.99))}, longest ${figure(at(1))}`);
  t.true(Math.min(...counts) > all.length / daemons.length / 2, 'each daemon gets at least half of an even share');
  t.true(at(1) < 5000);
  for (const daemon of daemons) t.deepEqual([await daemon.end(), daemon.stderr], [{code: 0, signal: null}, '']);
  t.like(await verified(t, first.box), {events: all.length + 2});
});

test('a write lock held for 8 s in mid-turn stops no read and no turn, and commands commit afterwards', async t => {
  const daemon = startDaemon(t, {config: {engines: {fake: fakeEngine()}}});
  const session = await daemon.call('agent/create_session', {profileId: 'fake', approvals: 'allow'});
  const text = script({tool: 'first'}, {waitFor: 'go'}, {tool: 'second', ask: true}, {say: 'done'});
  await daemon.call('agent/prompt', {...session, text});
  await daemon.notified('agent/record', ({type}) => type === 'tool_execution_finished');
  const release = await holdWriteLock(daemon.store);
  writeFileSync(join(daemon.cwd, 'go'), '');

  let longestRead = 0;
  for (const end = performance.now() + 8000; performance.now() < end; await sleep(100)) {
    const sent = performance.now();
    t.like(await daemon.call('agent/state', session), {status: 'running'});
    await daemon.call('kernel/list_projection', {projection: 'attempt'});
    longestRead = Math.max(longestRead, performance.now() - sent);
  }
  const waiting = daemon.call('kernel/create_task', {task_id: 'during'});
  t.is(await Promise.race([waiting, sleep(200)]), undefined);
  await release();

  t.log(`longest pair of reads: ${figure(longestRead)} ms`);
  t.true(longestRead < 1000);
  t.like(await waiting, {type: 'command_applied'});
  await eventOf(daemon, 'run_finished');
  t.like(await daemon.call('agent/state', session), {lastRun: {status: 'completed', text: 'done'}});
});
