import {rmSync, writeFileSync} from 'node:fs';
import test from 'ava';
import {script} from '../support/fake.js';
import {begin, envelope, held, newId, Rig, Session, userMessage} from '../support/sessions.js';

test('every command sent again gets its first result and writes nothing, also after a crash', async t => {
  const rig = new Rig(t, {fake: {models: ['acme/one'], efforts: ['low']}});
  const sent: [string, object, unknown][] = [];
  const send = async (method: string, fields: object) => {
    const params = {...fields, commandId: newId()};
    const result = await rig.daemon.call(`agent/${method}`, params);
    sent.push([`agent/${method}`, params, result]);
    return result;
  };
  const {sessionId} = await send('create_session', {});
  const session = new Session(rig.daemon, sessionId);
  const message = userMessage(script({tool: 'deploy', ask: true}, ...held));
  const {runId} = await send('prompt', {sessionId, message});
  await send('resolve_approval', {sessionId, approvalId: (await session.asked(runId)).approvalId, decision: 'deny'});
  await session.isHeld(runId);
  await send('follow_up', {sessionId, text: 'never delivered'});
  await send('abort', {sessionId});
  await session.ended();
  await session.hold();
  await send('steer', {sessionId, text: 'left'});
  await session.ended();
  await send('set_model', {sessionId, model: {providerId: 'acme', modelId: 'one'}});
  await send('set_reasoning_effort', {sessionId, reasoningEffort: 'max'});
  await send('compact_session', {sessionId});
  await send('fork_session', {sessionId, fromMessageId: message.id});
  await send('set_profile', {sessionId, profileId: 'shell'});
  await session.ended();
  const watermark = await rig.daemon.call('kernel/watermark');
  const sendAgain = async () => {
    for (const [method, params, result] of sent) t.deepEqual(await rig.daemon.call(method, params), result, method);
    t.deepEqual(await rig.daemon.call('kernel/watermark'), watermark);
  };

  await sendAgain();
  await rig.restart(session, 'SIGKILL');
  await sendAgain();
  t.is(sent.length, 11);
});

test('a commandId cannot be used for another request, in any session', async t => {
  const {rig, session, daemon} = await begin(t);
  const other = await rig.session();
  const commandId = newId();
  const first = await session.call('prompt', {commandId, text: 'one'});

  t.deepEqual(await daemon.call('agent/prompt', {text: 'one', commandId, sessionId: session.id}), first);
  t.is(await session.refused('prompt', {commandId, text: 'two'}), 'idempotency_conflict');
  t.is(await session.refused('follow_up', {commandId, text: 'one'}), 'idempotency_conflict');
  t.is(await other.refused('prompt', {commandId, text: 'one'}), 'idempotency_conflict');
});

test('a refusal does not use up its commandId', async t => {
  const {session} = await begin(t);
  const params = {commandId: newId(), text: 'second'};
  await session.hold();
  t.is(await session.refused('prompt', params), 'run_already_active');
  session.release();
  await session.ended();

  const {runId} = await session.call('prompt', params);

  t.like(await session.ended(), {runId, status: 'completed'});
});

test('one envelope sent to two daemons at once, twice each, starts one run', async t => {
  const {rig, session, daemon} = await begin(t);
  const second = rig.another();
  await second.call('kernel/health');
  const sent = envelope('prompt', session.id, {message: userMessage('once')});

  const results = await Promise.all([daemon, second, daemon, second].map(each => each.call('agent/submit', sent)));

  t.like(await session.ended(), results[0]);
  t.deepEqual(results, Array(4).fill(results[0]));
  t.deepEqual(rig.prompts, ['once']);
});

test('a retry is answered after its attachment has gone', async t => {
  const {rig, session} = await begin(t);
  writeFileSync(rig.path('notes.txt'), 'notes');
  const params = {commandId: newId(), text: 'read', attachments: [{path: 'notes.txt'}]};
  const first = await session.call('prompt', params);
  rmSync(rig.path('notes.txt'));

  t.deepEqual(await session.call('prompt', params), first);
});
