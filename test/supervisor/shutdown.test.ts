import {existsSync} from 'node:fs';
import test from 'ava';
import {script} from '../support/fake.js';
import {survivors} from '../support/processes.js';
import {begin, held, rowOf, rowsOf} from '../support/sessions.js';

const write = (name: string) => ({write: name, ask: true});
const clean = {code: 0, signal: null};

test('at EOF the run and its queue are finished, with every approval denied at once', async t => {
  const {rig, session, daemon} = await begin(t);
  await session.untilAsked(write('a'));
  await session.call('follow_up', {text: script(write('b'), {say: 'done'})});
  const waiting = session.ended();

  t.deepEqual(await daemon.end(), clean);

  t.like(await waiting, {status: 'completed', text: 'done', deniedUnasked: true});
  t.is(session.events().at(-1).type, 'run_finished');
  t.deepEqual([existsSync(rig.path('a')), existsSync(rig.path('b'))], [false, false]);
  t.like(await rowsOf(rig.daemon, 'receipt', {action: 'approval'}), [{to: 'deny'}, {to: 'deny'}]);
  t.deepEqual(await survivors(rig.pids), []);
});

test('at EOF what policy allows still runs', async t => {
  const {rig, session, daemon} = await begin(t, {settings: {approvals: 'allow'}});

  const [, exit] = await Promise.all([session.prompt(write('a')), daemon.end()]);

  t.deepEqual(exit, clean);
  t.true(existsSync(rig.path('a')));
});

test("at EOF a wait on another daemon's run is cancelled, and that run and its approval are left alone", async t => {
  const {rig, session} = await begin(t);
  const {approvalId} = await session.untilAsked(write('a'));
  const other = session.via(rig.another());

  const [code, exit] = await Promise.all([other.refused('wait'), other.daemon.end()]);

  t.deepEqual([code, exit], ['cancelled', clean]);
  t.like(await session.state(), {pendingApproval: {approvalId}});
});

for (const signal of ['SIGTERM', 'SIGINT'] as const) {
  test(`${signal} aborts every run, records that, keeps the queue and leaves no process`, async t => {
    const {rig, session, daemon} = await begin(t, {
      fake: {ignoreCancel: true, stubborn: true},
      config: {maxEngines: 2},
    });
    const [waiting, unstarted] = [await rig.session(), await rig.session()];
    await Promise.all([session.hold(), waiting.untilAsked(write('a'))]);
    await unstarted.prompt(...held);
    await session.call('follow_up', {text: 'kept'});

    await daemon.kill(signal);

    t.deepEqual(await survivors(rig.pids), []);
    for (const each of [session, waiting, unstarted]) {
      const {lastRun} = await each.via(rig.daemon).state();
      t.like(lastRun, {status: 'cancelled', error: {code: 'aborted'}});
      t.is((await rowOf(rig.daemon, 'attempt', lastRun.attemptId)).state, 'canceled');
      t.is(each.events('run_finished').length, 1);
    }
    t.like((await session.via(rig.daemon).state()).queued, [{text: 'kept'}]);
    t.deepEqual(await rowsOf(rig.daemon, 'attention_item', {unresolved: true}), []);
  });
}
