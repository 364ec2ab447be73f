import test from 'ava';
import {script} from '../support/fake.js';
import {begin, held} from '../support/sessions.js';

test('follow-ups wait for the turn to end, and get a turn each, in order, in the same run', async t => {
  const {rig, session} = await begin(t);
  const {runId} = await session.hold();

  const first = await session.call('follow_up', {text: 'first'});
  const second = await session.call('follow_up', {text: 'second'});

  t.deepEqual([first.runId, second.runId], [runId, runId]);
  t.deepEqual((await session.state()).queued, [
    {kind: 'follow_up', messageId: first.messageId, text: 'first'},
    {kind: 'follow_up', messageId: second.messageId, text: 'second'},
  ]);
  t.is((await session.texts('user')).length, 1);
  session.release();
  t.like(await session.call('wait'), {queued: [], lastRun: {runId, status: 'completed'}});
  t.deepEqual(rig.prompts.slice(1), ['first', 'second']);
  t.deepEqual((await session.texts()).slice(1), ['first', 'ok', 'second', 'ok']);
  t.is(new Set(session.events('turn_checkpointed').map(event => event.turnId)).size, 3);
  t.is(session.events('run_finished').length, 1);
});

test('follow-ups that land just as a turn ends, from two daemons, are each delivered once', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  const clients = [session, session, session.via(rig.another())];
  const sent = Array.from({length: 24}, (_, index) => `number ${index}`);

  for (const [index, text] of sent.entries()) {
    await clients[index % 3]!.call('follow_up', {text});
    await session.daemon.notified('agent/record', record => record.payload.message?.content[0].text === text);
  }

  await session.ended();
  t.deepEqual(rig.prompts, sent);
  t.deepEqual(await session.texts('user'), sent);
});

test('a full queue refuses one more, and keeps what it has', async t => {
  const {session} = await begin(t);
  await session.untilAsked({tool: 'deploy', ask: true});

  for (const method of ['steer', 'follow_up']) {
    await Promise.all(Array.from({length: 64}, (_, index) => session.call(method, {text: `${method} ${index}`})));
    t.like(await session.refusal(method, {text: 'one more'}), {code: 'queue_full', retry: 'after_backoff'});
  }

  t.is((await session.call('abort')).dropped.length, 128);
});

test('a steer goes into the turn of an engine that takes steers, also from another daemon', async t => {
  const {rig, session} = await begin(t, {fake: {steering: true}});
  const {runId} = await session.prompt({say: 'working'}, {wait: 'steer'});
  await session.event('message_delta');
  const text = script({say: 'turned'});

  t.like(await session.via(rig.another()).call('steer', {text}), {runId});

  t.like(await session.ended(), {runId, status: 'completed', text: 'turned'});
  t.deepEqual((await session.texts()).slice(1), ['working', text, 'turned']);
  t.deepEqual(
    [rig.prompts.length, rig.heard('_session/steering').length, rig.heard('session/cancel').length],
    [1, 1, 0],
  );
});

test('for any other engine a steer interrupts the turn, and goes ahead of the follow-ups', async t => {
  const {rig, session} = await begin(t);
  const {runId} = await session.hold([{say: 'working'}]);

  await session.call('follow_up', {text: 'afterwards'});
  await session.call('steer', {text: 'turn left'});

  t.like(await session.ended(), {runId, status: 'completed'});
  t.deepEqual(rig.prompts.slice(1), ['turn left', 'afterwards']);
  t.deepEqual((await session.texts()).slice(1), ['working', 'turn left', 'ok', 'afterwards', 'ok']);
});

test('such a steer waits while an approval or a tool is open', async t => {
  const {rig, session} = await begin(t);
  const {runId, approvalId} = await session.untilAsked(
    {tool: 'deploy', ask: true, during: held, output: 'deployed'},
    {wait: 'cancel'},
  );

  await session.call('steer', {text: 'turn left'});
  await session.answer(approvalId, 'allow_once');
  await session.isHeld(runId);

  t.deepEqual(rig.heard('session/cancel'), []);
  session.release();
  t.like(await session.ended(), {runId, status: 'completed'});
  t.deepEqual((await session.texts()).slice(1), ['deployed', 'turn left', 'ok']);
});

for (const steering of [true, false]) {
  test(`a steer sent before the engine is up is delivered once (${steering ? 'native' : 'emulated'})`, async t => {
    const {rig, session} = await begin(t, {fake: {steering}});

    const [{runId}] = await Promise.all([session.prompt({wait: 'steer'}), session.call('steer', {text: 'early'})]);

    t.like(await session.ended(), {runId, status: 'completed', text: 'ok'});
    const heard = [...rig.heard('session/prompt'), ...rig.heard('_session/steering')];
    t.is(heard.filter(({params}) => JSON.stringify(params).includes('early')).length, 1);
  });
}

test('a steer does not cancel the command that the shell engine is running', async t => {
  const {session} = await begin(t, {settings: {profileId: 'shell', approvals: 'allow'}});
  await session.call('prompt', {text: 'until [ -e release ]; do sleep 0.02; done; echo one'});

  await session.call('steer', {text: 'echo two'});
  session.release();

  await session.ended();
  t.deepEqual(await session.texts('assistant'), ['one\n', 'two\n']);
});

test('messages that a failed run left stay visible, and follow the next prompt', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  await session.run('hello');
  await session.hold([], [{fail: 'no good'}]);
  const {messageId} = await session.call('follow_up', {text: 'left over'});
  session.release();

  t.like(await session.call('wait'), {queued: [{messageId, text: 'left over'}], lastRun: {status: 'failed'}});
  await session.run(script({say: 'ok'}));

  t.deepEqual((await session.texts('user')).slice(2), [script({say: 'ok'}), 'left over']);
  t.is(rig.prompts.at(-1), 'left over');
});
