import test from 'ava';
import {fakeEngine} from '../support/fake.js';
import {begin, Rig} from '../support/sessions.js';

const fake = {models: ['acme/Small', 'acme/Large'], efforts: ['low', 'high'], resumes: true};
const small = {providerId: 'acme', modelId: 'small'};
const large = {providerId: 'acme', modelId: 'large'};

test('model and effort reach a warm engine before the next run, and a new one after a restart', async t => {
  const {rig, session} = await begin(t, {fake});
  t.like(await session.echo('settings'), {model: 'acme/Small', effort: 'low'});

  t.deepEqual(await session.call('set_model', {model: large}), {profileId: 'fake', model: large});
  t.like(await session.call('set_reasoning_effort', {reasoningEffort: 'high'}), {
    model: large,
    reasoningEffort: 'high',
  });

  t.like(await session.echo('settings'), {model: 'acme/Large', effort: 'high'});
  t.is(rig.pids.length, 1);
  const restarted = await rig.restart(session);
  t.like(await restarted.state(), {model: large, reasoningEffort: 'high'});
  t.like(await restarted.echo('settings'), {model: 'acme/Large', effort: 'high'});
});

test('an effort that the model lacks becomes the nearest above, else below, else off', async t => {
  const {rig, session} = await begin(t, {fake, config: {engines: {plain: fakeEngine()}}});
  const plain = await rig.session({profileId: 'plain'});

  for (const [target, wanted, stored] of [
    [session, 'medium', 'high'],
    [session, 'off', 'low'],
    [session, 'max', 'high'],
    [plain, 'high', 'off'],
  ] as const) {
    const result = await target.call('set_reasoning_effort', {reasoningEffort: wanted});
    t.like(result, {reasoningEffort: stored, requestedReasoningEffort: wanted});
    t.deepEqual((await target.records()).at(-1).payload, {reasoningEffort: stored});
  }
  t.is((await plain.run('hello')).status, 'completed');
});

test('a model or a profile that is not on offer is refused, and the configuration stays', async t => {
  const {rig, session} = await begin(t, {fake});
  const shell = await rig.session({profileId: 'shell'});

  t.is(await session.refused('set_model', {model: {providerId: 'other', modelId: 'large'}}), 'unknown_model');
  t.is(await session.refused('set_profile', {profileId: 'nobody'}), 'unknown_profile');
  t.is(await shell.refused('set_model', {model: large}), 'unknown_model');
  t.is(await shell.refused('set_reasoning_effort', {reasoningEffort: 'low'}), 'invalid_request');
  t.is((await session.records()).length, 2);
});

test("a move to a profile takes that profile's model, or else the engine's default", async t => {
  const profiles = {big: {engine: 'fake', model: large}};
  const {session} = await begin(t, {fake, config: {profiles}, settings: {model: small}});

  t.deepEqual(await session.call('set_profile', {profileId: 'big'}), {profileId: 'big', model: large});
  t.like(await session.echo('settings'), {model: 'acme/Large'});
  t.deepEqual(await session.call('set_profile', {profileId: 'fake'}), {profileId: 'fake'});
  t.like(await session.echo('settings'), {model: 'acme/Small'});
});

test('a move to a stricter profile takes effect over what the session was made with', async t => {
  const profiles = {locked: {engine: 'fake', approvals: 'deny'}};
  const {session} = await begin(t, {config: {profiles}, settings: {approvals: 'allow'}});

  await session.call('set_profile', {profileId: 'locked'});

  t.is((await session.run({permission: {toolCallId: 'a'}})).text, 'denied');
});

test('a fork has the model and effort of its moment', async t => {
  const {session} = await begin(t, {fake, settings: {model: small, reasoningEffort: 'low'}});
  await session.run('one');
  const [, answer] = await session.messages();
  await session.call('set_model', {model: large});
  await session.call('set_reasoning_effort', {reasoningEffort: 'high'});
  await session.run('two');

  await session.call('fork_session', {fromMessageId: answer.id});

  t.like(await session.state(), {model: small, reasoningEffort: 'low'});
  t.like(await session.echo('settings'), {model: 'acme/Small', effort: 'low'});
});

test('instructions go to an engine that takes them, and otherwise ahead of its first prompt only', async t => {
  const engines = {native: fakeEngine({instructions: true})};
  const {rig, session} = await begin(t, {config: {engines}, settings: {instructions: 'Be brief.'}});
  const native = await rig.session({profileId: 'native', instructions: 'Be brief.'});

  await session.run('one');
  await session.run('two');

  t.like(await native.echo('settings'), {instructions: 'Be brief.'});
  t.regex(rig.prompts[0]!, /Be brief\..*one$/s);
  t.is(rig.prompts[1], 'two');
  t.deepEqual(await session.texts('user'), ['one', 'two']);
});

test("models and engines are listed in the contract's spelling", async t => {
  const engines = {gone: {protocol: 'acp', command: 'no-such-engine'}};
  const profiles = {review: {engine: 'fake', approvals: 'reads'}};
  // With an empty PATH, no engine of the machine's own is found and asked for its version.
  const rig = new Rig(t, {fake, config: {engines, profiles}, env: {PATH: ''}});
  const session = await rig.session();

  const {models} = await session.call('models');
  const list = await rig.daemon.call('engine/list');

  t.deepEqual(models, [
    {model: small, name: 'acme/Small', efforts: ['low', 'high'], default: true},
    {model: large, name: 'acme/Large', efforts: ['low', 'high'], default: false},
  ]);
  t.deepEqual(await rig.daemon.call('agent/models', {profileId: 'review'}), {models});
  t.is((await rig.daemon.refusal('agent/models', {profileId: 'gone'})).code, 'engine_unavailable');
  const available = list.engines.filter((engine: any) => engine.available).map((engine: any) => engine.id);
  t.deepEqual(available.sort(), ['fake', 'shell']);
  t.deepEqual(list.profiles[0], {id: 'review', engine: 'fake', approvals: 'reads'});
});

test("the default model is the engine's, whatever a running session has chosen", async t => {
  const profiles = {big: {engine: 'fake', model: large}};
  const {session, daemon} = await begin(t, {fake, config: {profiles}, settings: {profileId: 'big'}});
  await session.run('hello');

  const {models} = await daemon.call('agent/models', {profileId: 'fake'});

  t.deepEqual(models.find((info: any) => info.default).model, small);
});
