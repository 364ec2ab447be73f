import test from 'ava';
import {script} from '../support/fake.js';
import {begin, held} from '../support/sessions.js';

const usage = {inputTokens: 1000, outputTokens: 200};
const dollars = (amount: string) => ({amount, currency: 'USD', unit: 'major_currency'});

test('usage is summed over the turns of a run, and a cost that is unknown is absent', async t => {
  const {session} = await begin(t);
  await session.hold([{usage: {...usage, cachedReadTokens: 50, thoughtTokens: 20}}]);
  await session.call('follow_up', {text: script({usage})});
  session.release();

  await session.ended();

  t.deepEqual(session.events('run_finished')[0].payload, {
    status: 'completed',
    usage: {inputTokens: 2000, outputTokens: 400, cacheReadTokens: 50, reasoningTokens: 20},
  });
  t.deepEqual((await session.run({usage})).usage, usage);
});

test('a running total is counted once: when repeated, in the next run, after a restart and in a fork', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true, fork: true}});

  t.deepEqual((await session.run({cost: 0.1}, {cost: 0}, {cost: 0.2}, {say: 'ok'})).cost, dollars('0.3'));
  t.deepEqual((await session.run({cost: 10}, {say: 'ok'})).cost, dollars('10'));
  const restarted = await rig.restart(session, 'SIGKILL');
  t.deepEqual((await restarted.run({cost: 0.5}, {say: 'ok'})).cost, dollars('0.5'));
  await restarted.call('fork_session', {fromMessageId: (await restarted.messages()).at(-1).id});
  t.deepEqual((await restarted.run({cost: 0.25})).cost, dollars('0.25'));
  t.is(rig.heard('session/fork').length, 1);
});

test('prices turn tokens into cost, by the model that did the work', async t => {
  const prices = {large: {input: 3, output: 15, cacheRead: 0.3}};
  const {session} = await begin(t, {fake: {models: ['acme/Large', 'acme/Unpriced']}, entry: {prices}});

  const priced = await session.run({usage: {...usage, cachedReadTokens: 10_000}});
  await session.call('set_model', {model: {providerId: 'acme', modelId: 'unpriced'}});
  const unpriced = await session.run({usage});

  t.deepEqual([priced.cost, unpriced.cost, unpriced.usage], [dollars('0.009'), undefined, usage]);
});

test('what a run had spent is kept when its engine or its daemon dies', async t => {
  const {rig, session} = await begin(t);
  t.like(await session.run({cost: 0.5}, {crash: 1}), {status: 'interrupted', cost: dollars('0.5')});

  await session.hold([{cost: 0.25}]);

  t.like(await (await rig.restart(session, 'SIGKILL')).ended(), {status: 'interrupted', cost: dollars('0.25')});
});

test("a fork from an earlier turn is not charged for its parent's later ones", async t => {
  const {session} = await begin(t, {fake: {resumes: true, fork: true}});
  await session.run({cost: 1}, {say: 'ok'});
  await session.run({cost: 2}, {say: 'ok'});

  await session.call('fork_session', {fromMessageId: (await session.messages())[1].id});

  t.deepEqual((await session.run({cost: 0.25})).cost, dollars('0.25'));
});

test('what a compaction spent is not charged again to the next run of a resumed engine', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  await session.run({cost: 1}, {say: 'ok'});
  await session.call('compact_session', {instruction: script({cost: 2}, {fail: 'no good'})});
  t.deepEqual((await session.ended()).cost, dollars('2'));

  t.deepEqual((await (await rig.restart(session)).run({cost: 0.25})).cost, dollars('0.25'));
});

test('what a run had spent when its daemon died is not charged again to the next', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true, steering: true}});
  await session.run({cost: 1}, {say: 'ok'});
  const {runId} = await session.prompt({cost: 2}, {wait: 'steer'});
  // The scripted engine saves its total only between the scripts of a turn.
  await session.call('steer', {text: script(...held)});
  await session.isHeld(runId);

  const restarted = await rig.restart(session, 'SIGKILL');

  t.deepEqual((await restarted.ended()).cost, dollars('2'));
  t.deepEqual((await restarted.run({cost: 0.25})).cost, dollars('0.25'));
});
