import test from 'ava';
import {fakeEngine, script} from '../support/fake.js';
import {begin} from '../support/sessions.js';

const seededWith = /^This conversation began earlier.*the apple.*ok.*<\/history>.*what now$/s;

for (const reopen of [undefined, 'load'] as const) {
  test(`after a restart an engine goes on from its own history (${reopen ?? 'resume'})`, async t => {
    const {rig, session} = await begin(t, {fake: {resumes: true, reopen}});
    await session.run('the apple');

    const restarted = await rig.restart(session);

    t.deepEqual(await restarted.echo('context'), [
      {role: 'user', text: 'the apple'},
      {role: 'agent', text: 'ok'},
    ]);
    t.is(rig.prompts[1], script({echo: 'context'}));
    t.falsy((await restarted.state()).seeded);
    t.is((await restarted.messages()).length, 4);
  });
}

const forgetful = {
  'cannot resume': {},
  'refuses to resume': {resumes: true, reopen: 'refuse'},
  'dies of resuming': {resumes: true, reopen: 'crash'},
} as const;

for (const [trait, fake] of Object.entries(forgetful)) {
  test(`an engine that ${trait} is seeded from the transcript, and the client is told`, async t => {
    const {rig, session} = await begin(t, {fake});
    await session.run('the apple');
    await session.call('close');

    t.is((await session.run('what now')).status, 'completed');

    t.regex(rig.prompts[1]!, seededWith);
    t.true((await session.state()).seeded);
    t.deepEqual(await session.texts('user'), ['the apple', 'what now']);
    await session.run('and now');
    t.is(rig.prompts[2], 'and now');
    t.falsy((await session.state()).seeded);
  });
}

test('a session that moves to another engine and back loses nothing, and the shell is never seeded', async t => {
  const {rig, session} = await begin(t, {
    fake: {resumes: true},
    config: {engines: {other: fakeEngine()}},
    settings: {approvals: 'allow'},
  });
  await session.run('the apple');

  await session.call('set_profile', {profileId: 'other'});
  t.regex((await session.run({echo: 'prompt'})).text, /the apple/);
  await session.call('set_profile', {profileId: 'shell'});
  t.is((await session.run('echo "the $((6 * 7))"')).text, 'the 42\n');
  await session.call('set_profile', {profileId: 'fake'});
  await session.run('what now');

  t.regex(rig.prompts[1]!, /the 42.*what now$/s);
});

test('an engine hears what another engine was told in a run that failed', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}, config: {engines: {other: fakeEngine()}}});
  await session.run('the apple');
  await session.call('set_profile', {profileId: 'other'});
  await session.run({say: 'the pear'}, {fail: 'rate limit'});

  await session.call('set_profile', {profileId: 'fake'});
  await session.run('what now');

  t.regex(rig.prompts[1]!, /the pear.*what now$/s);
});

test('an engine hears a prompt that was stored but aborted before it was sent', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  await session.run('the apple');
  await session.call('close');
  await Promise.all([session.call('prompt', {text: 'the pear'}), session.call('abort')]);
  await session.ended();

  await session.run('carry on');

  t.deepEqual(await session.texts('user'), ['the apple', 'the pear', 'carry on']);
  t.regex(rig.prompts.join('\n'), /the pear.*carry on$/s);
});

test("a warm engine does not miss what another daemon's run added", async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  await session.run('the apple');
  await session.via(rig.another()).run('the pear');

  const context = await session.echo('context');

  t.deepEqual(
    context.map((entry: any) => entry.text),
    ['the apple', 'ok', 'the pear', 'ok'],
  );
});

test('a text that starts with a slash is not taken for a command of the engine', async t => {
  const {session} = await begin(t, {fake: {compact: 'bare'}});
  await session.run('the apple');

  t.is((await session.run('/compact')).text, 'ok');

  t.is((await session.echo('context'))[0].text, 'the apple');
});

test('an engine whose first turn failed is not told again what it has already heard', async t => {
  const {rig, session} = await begin(t);
  await session.run({fail: '429 Too Many Requests'});

  await session.run('again');

  t.is(rig.prompts[1], 'again');
});

test('a new engine that cannot have saved its failed first turn is told of it', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true, reopen: 'refuse'}});
  await session.run({say: 'the apple'}, {crash: 1});

  await session.run({say: 'ok'});

  t.regex(rig.prompts[1]!, /<assistant>\nthe apple/);
});

test('a transcript too long for a seed keeps its first message and its newest, and says what it left out', async t => {
  const {rig, session} = await begin(t);
  await session.run('the apple');
  for (const letter of 'abcd') await session.run(letter.repeat(150_000));
  await session.call('close');

  await session.run('what now');

  const seed = rig.prompts.at(-1)!;
  t.regex(seed, /the apple.*messages are left out.*dddd.*what now$/s);
  t.true(seed.length < 410_000);
});
