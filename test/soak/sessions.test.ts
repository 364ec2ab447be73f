import {execFileSync} from 'node:child_process';
import {existsSync} from 'node:fs';
import test from 'ava';
import {descendantsOf, eventually, survivors} from '../support/processes.js';
import {Replay} from '../support/replay.js';
import {Rig, textOf} from '../support/sessions.js';
import {figure, scaled} from './support.js';

const hourMs = 3_600_000;

const residentMiB = (pid: number) =>
  Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], {encoding: 'utf8'})) / 1024;

test.serial('a session of 200,000 messages keeps going under a 256 MB heap, and its start can be paged', async t => {
  t.timeout(hourMs);
  const rig = new Rig(t, {nodeFlags: ['--max-old-space-size=256'], audited: false});
  const first = await rig.session();
  const steps = {repeat: scaled(25_000), steps: [{tool: 'step', output: 'done'}]};

  for (let run = 0; run < 4; run++) {
    await first.prompt(steps);
    await first.call('unsubscribe');
    t.is((await first.ended()).status, 'completed');
  }

  const resident = residentMiB(first.daemon.pid);
  const session = await rig.restart(first, 'SIGKILL');
  t.is((await session.run({say: 'still here'})).text, 'still here');
  t.is(textOf((await session.call('messages', {limit: 3})).messages[2]), 'done');
  const replay = new Replay();
  let messages = 0;
  for await (const record of session.everyRecord()) {
    replay.add(record);
    if (record.type === 'message_committed') messages++;
  }
  t.log(`${figure(messages)} messages; the writing daemon held ${figure(resident)} MiB`);
  t.true(messages > scaled(200_000));
});

test.serial('500,000 deltas to a client that has stopped reading hold up nobody, in under 300 MiB', async t => {
  t.timeout(hourMs);
  const rig = new Rig(t);
  const session = await rig.session();
  const {daemon} = session;
  const other = session.via(rig.another());
  const [deltas, text] = [scaled(500_000), 'x'.repeat(100)];
  await session.hold([], [{deltas, text}, {touch: 'sent'}, {tool: 'last'}, {say: 'done'}]);
  daemon.child.stdout.pause();
  let peak = 0;

  session.release();
  await eventually(async () => {
    peak = Math.max(peak, residentMiB(daemon.pid));
    return existsSync(rig.path('sent')) && (await other.state()).status === 'idle';
  }, hourMs);

  t.log(`${figure(deltas)} deltas; peak ${figure(peak)} MiB`);
  t.true(peak < 300);
  daemon.child.stdout.resume();
  t.like(await session.ended(), {status: 'completed', text: 'done'});
  const stored = session.notifiedRecords.flatMap(record => record.payload.message ?? []);
  const answer = stored.filter(message => message.type === 'assistant').map(textOf);
  t.is(answer.join('').length, deltas * text.length + 'done'.length);
  t.is(session.events('run_finished').length, 1);
});

test.serial('50 sessions go idle: their processes are gone, and each still resumes', async t => {
  t.timeout(hourMs);
  const rig = new Rig(t, {fake: {resumes: true}, config: {engineIdleMs: 50}});
  const sessions = await Promise.all(Array.from({length: 50}, () => rig.session()));

  await Promise.all(sessions.map(session => session.run(session.id)));

  t.deepEqual(await survivors(rig.pids, 60_000), []);
  t.true(descendantsOf(rig.daemon.pid).length <= 1, 'at most the reaper is left');
  for (const session of sessions) t.is((await session.echo('context'))[0].text, session.id);
});
