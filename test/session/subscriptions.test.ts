import test from 'ava';
import {checkEvents} from '../support/replay.js';
import {begin, held} from '../support/sessions.js';

const deltaText = (events: any[]) => events.map(event => event.payload.delta.text).join('');

test('a subscription gives the state, then the records after the cursor, then live ones', async t => {
  const {rig, session} = await begin(t);
  await session.run('one');
  const other = session.via(rig.another());

  const {state, partial} = await other.call('subscribe', {afterSequence: '1'});
  await session.run('two');
  await other.ended();

  t.deepEqual([state.lastRun.text, partial], ['ok', undefined]);
  t.truthy(other.daemon.messages[0].result);
  t.deepEqual(other.notifiedRecords, (await session.records()).slice(2));
});

test('a client of another daemon gets the same events, all but the deltas', async t => {
  const {rig, session} = await begin(t);
  const other = session.via(rig.another());
  await other.call('subscribe');

  const {runId} = await session.prompt({say: 'first'}, {tool: 'deploy', ask: true, progress: 3}, {say: 'done'});
  await other.answer((await other.asked(runId)).approvalId, 'allow_once');
  await Promise.all([session.ended(), other.ended()]);

  t.deepEqual(
    other.events(),
    session.events().filter(event => !event.compatibility),
  );
  checkEvents(other.events());
});

test('the text in flight and the deltas after it make the whole message', async t => {
  const {session} = await begin(t);
  await session.hold([{say: 'so far '}], [{say: 'and the rest'}]);
  await session.call('unsubscribe');
  const before = session.events('message_delta').length;

  const {state, partial} = await session.call('subscribe');
  session.release();
  await session.ended();

  const [, answer] = await session.messages();
  t.is(state.status, 'running');
  t.deepEqual(partial, {messageId: answer.id, text: 'so far ', thinking: 'held'});
  t.is(deltaText(session.events('message_delta').slice(before)), 'and the rest');
  t.falsy((await session.call('subscribe')).partial);
});

test('subscribing again and again in mid-stream never loses or repeats text', async t => {
  const {session, daemon} = await begin(t);
  await session.prompt({repeat: 100, steps: [{deltas: 20, text: 'ab'}, {sleep: 1}]}, ...held);
  await session.event('message_delta');
  for (let round = 0; round < 40; round++) await session.call('subscribe');
  await session.event('message_delta', event => event.payload.delta.text === 'held');

  let text = '';
  let shortfall = 0;
  for (const {result, params} of daemon.messages) {
    if (params?.payload?.delta?.type === 'text_delta') text += params.payload.delta.text;
    if (!result?.partial) continue;
    shortfall = Math.min(shortfall, result.partial.text.length - text.length);
    text = result.partial.text;
  }
  t.deepEqual([text.length, shortfall], [4000, 0]);
});

test('after unsubscribe nothing is sent, until the connection commands the session again', async t => {
  const {rig, session, daemon} = await begin(t);
  await session.call('unsubscribe');
  const before = daemon.notifications.length;

  await session.via(rig.another()).run('unseen');
  await session.ended();

  t.is(daemon.notifications.length, before);
  await session.run('seen');
  t.is(session.events('run_finished').length, 1);
});

for (const where of ['the same', 'another']) {
  test(`a subscriber of ${where} daemon that reconnects 200 times during writes has no gap or repeat`, async t => {
    const {rig, session} = await begin(t);
    const reader = where === 'another' ? session.via(rig.another()) : session;
    await reader.state();
    await session.prompt({repeat: 200, steps: [{tool: 'step'}, {sleep: 3}]}, {wait: 'cancel'});
    await session.event('tool_call_requested');
    const resume = () => reader.call('subscribe', {afterSequence: reader.notifiedRecords.at(-1)?.sequence ?? '0'});

    for (let round = 0; round < 200; round++) {
      await reader.call('unsubscribe');
      await resume();
    }
    await session.call('abort');
    await reader.ended();

    const sequences = (records: any[]) => records.map(record => record.sequence).filter(sequence => sequence !== '0');
    t.deepEqual(sequences(reader.notifiedRecords), sequences(await session.records()));
  });
}

test('event sequences keep rising across a crash', async t => {
  const {rig, session} = await begin(t);
  await session.hold([{deltas: 1000}]);

  const restarted = await rig.restart(session, 'SIGKILL');
  await restarted.ended();
  await restarted.run({say: 'again'});

  t.true(BigInt(restarted.events()[0].sequence) > BigInt(session.events().at(-1).sequence));
});

test("watch sends each session's changes, from any daemon, within the directory asked for", async t => {
  const {rig, session} = await begin(t);
  const watcher = rig.another();
  const changed = (matches: (state: any) => unknown) => watcher.notified('agent/session', matches);
  t.is((await watcher.call('agent/sessions', {watch: true, cwd: rig.box.cwd})).sessions.length, 1);

  await rig.session({cwd: rig.box.root}, session.daemon);
  const {approvalId} = await session.untilAsked({tool: 'deploy', ask: true});
  t.like(await changed(state => state.status === 'waiting'), {pendingApproval: {approvalId}});
  await session.answer(approvalId, 'deny');

  t.deepEqual(await changed(state => state.lastRun), await session.call('wait'));
  t.deepEqual([...new Set(watcher.received('agent/session').map(state => state.sessionId))], [session.id]);
  t.deepEqual(watcher.received('agent/event'), []);
});
