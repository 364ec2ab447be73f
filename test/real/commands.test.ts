// Every agent command on every real engine, judged by what the model received or by what happened on disk.
import {randomUUID} from 'node:crypto';
import {readFileSync, writeFileSync} from 'node:fs';
import test from 'ava';
import {startDaemon} from '../support/daemon.js';
import {summary} from '../support/mock-model.js';
import {eventually, survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';
import type {EngineId} from './engines.js';
import {longCommand, longCommandIn, mocked, onEngines, Rig} from './rig.js';

/** A model other than the default that takes an effort: its id here, and what the provider is asked for. */
const otherModels: Record<EngineId, [string, RegExp]> = {
  claude: ['sonnet', /^claude-sonnet/],
  codex: ['gpt-5.5', /^gpt-5\.5$/],
  pi: ['mock-b', /^mock-b$/],
  opencode: ['mock-b', /^mock-b$/],
  gemini: ['gemini-3.1-pro-preview-customtools', /^gemini-3.*pro/],
};

async function otherModel(rig: Rig, id: EngineId) {
  const {models} = await rig.call('models');
  const found = models.find(({model}: any) => model.modelId === otherModels[id][0]);
  if (!found) throw new Error(`Not among ${JSON.stringify(models)}`);
  return found.model;
}

const pixel = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

/** Which of the words the text holds, as often as it does, in its order. */
const found = (text: string, ...words: string[]) => text.match(new RegExp(words.join('|'), 'g')) ?? [];

onEngines('create_session gives the engine its folder and instructions, and a context of its own', async (t, id) => {
  const rig = await Rig.start(t, id);
  await rig.ask('Apple');
  const cwd = scratch();

  await rig.create({profileId: id, cwd, instructions: 'Answer in verse', approvals: 'allow'});
  await rig.ask('Banana', {run: 'pwd > where'});

  t.is(readFileSync(`${cwd}/where`, 'utf8').trim(), cwd);
  t.deepEqual(found(rig.heard.system + rig.heard.text, 'Answer in verse', 'Apple', 'Banana'), [
    'Answer in verse',
    'Banana',
  ]);
});

onEngines('prompt brings text and an image to the model, and its reply to the client', async (t, id) => {
  const rig = await Rig.start(t, id);
  const text = rig.model.on('Describe 这个 🖼', {say: 'One red dot'});

  await rig.call('prompt', {text, attachments: [{name: 'dot.png', mimeType: 'image/png', data: pixel}]});

  t.like(await rig.lastRun(), {status: 'completed', text: 'One red dot'});
  t.like(rig.heard, {keyword: text, images: [pixel]});
  t.is(
    rig
      .events('message_delta')
      .map(({payload}) => payload.delta.text)
      .join(''),
    'One red dot',
  );

  for (const command of ['/clear', '/compact now', '/init']) {
    await rig.ask(command);
    t.is(rig.heard.keyword, command, 'text that looks like a command reaches the model');
    t.true(rig.heard.text.includes(text), 'and the context stays');
  }
});

onEngines('steer reaches the model inside the run, during a reply or a command', async (t, id) => {
  const rig = await Rig.start(t, id, {settings: {approvals: 'allow'}});
  const {runId, release} = await rig.held('Apple');
  t.like(await rig.call('steer', {text: rig.model.on('Banana', {say: 'Turned'})}), {runId});
  await eventually(async () => (await rig.call('state')).queued.length === 0);
  release();

  t.like(await rig.lastRun(), {runId, status: 'completed', text: 'Turned'});
  t.deepEqual(found(rig.heard.text, 'Apple', 'Banana'), ['Apple', 'Banana']);

  await rig.prompt('Cherry', {run: 'echo $$ > begun; until [ -e go ]; do sleep 0.02; done; touch finished'});
  await longCommandIn(rig.daemon.cwd);
  await rig.call('steer', {text: rig.model.on('Damson', {say: 'Turned again'})});
  writeFileSync(rig.path('go'), '');

  t.like(await rig.lastRun(), {status: 'completed', text: 'Turned again'});
  t.deepEqual(found(rig.heard.text, 'Cherry', 'Damson'), ['Cherry', 'Damson']);
  t.true(rig.has('finished'));
  t.is(rig.events('run_finished').length, 2);
});

onEngines('follow_up messages arrive once each, in order, one turn each', async (t, id) => {
  const rig = await Rig.start(t, id);
  const {runId, release} = await rig.held('Apple');

  for (const text of ['Banana', 'Cherry']) await rig.call('follow_up', {text});
  release();

  t.like(await rig.lastRun(), {runId, status: 'completed'});
  t.deepEqual(
    rig.model.turns.map(({text}) => found(text, 'Apple', 'Banana', 'Cherry').join()),
    ['Apple', 'Apple,Banana', 'Apple,Banana,Cherry'],
  );
});

onEngines('abort stops a reply or a command, drops the queue, and the session goes on', async (t, id) => {
  const rig = await Rig.start(t, id, {settings: {approvals: 'allow'}});
  await rig.held('Apple');
  await rig.call('follow_up', {text: 'Banana'});
  t.like(await rig.call('abort'), {dropped: [{text: 'Banana'}]});
  t.like(await rig.lastRun(), {status: 'cancelled'});

  await rig.prompt('Cherry', {run: longCommand});
  const shell = await longCommandIn(rig.daemon.cwd);
  await rig.call('abort');
  t.like(await rig.lastRun(), {status: 'cancelled'});
  t.deepEqual(await survivors([shell]), []);

  t.like(await rig.ask('Damson', {say: 'Still here'}), {text: 'Still here'});
  t.deepEqual(found(rig.heard.text, 'Apple', 'Banana', 'Cherry', 'Damson'), ['Apple', 'Cherry', 'Damson']);
});

onEngines(
  'resolve_approval decides: by default nothing is run or written before it, or after a denial',
  async (t, id) => {
    const rig = await Rig.start(t, id);

    for (const decision of ['deny', 'allow_once']) {
      const steps = {ran: {run: 'touch ran'}, written: {write: {path: rig.path('written'), content: 'new\n'}}};
      for (const [file, step] of Object.entries(steps)) {
        const {runId} = await rig.prompt(`Make ${file}, ${decision}`, step);
        const {approvalId} = await rig.event('approval_requested', runId);
        const shown =
          step === steps.ran ? {kind: 'execute', command: 'touch ran'} : {kind: 'edit', diffs: [{newText: 'new\n'}]};
        t.like((await rig.call('state')).pendingApproval, shown);
        t.false(rig.has(file));

        await rig.call('resolve_approval', {approvalId, decision});

        t.like(await rig.lastRun(), {status: 'completed'});
        t.is(rig.has(file), decision === 'allow_once');
      }
    }
    t.is(rig.events('approval_requested').length, 4);

    const again = {run: 'echo x >> tally'};
    const {runId} = await rig.prompt('Count twice', again, again);
    const {approvalId} = await rig.event('approval_requested', runId);
    await rig.call('resolve_approval', {approvalId, decision: 'allow_session'});
    await rig.lastRun();
    t.is(readFileSync(rig.path('tally'), 'utf8'), 'x\nx\n');
  },
);

onEngines('an approval does not cover a later call that the model gives the same id', async (t, id) => {
  const rig = await Rig.start(t, id, {settings: {approvals: 'allow'}});
  const commands = ['touch first', 'touch second'];

  await rig.ask('Go', ...commands.map(run => ({run, callId: 'call_0'})));

  const {records} = await rig.call('records');
  const decided = records
    .filter((record: any) => record.type === 'policy_decision_recorded')
    .map(({metadata}: any) => metadata['dev.roundhouse'].command);
  t.deepEqual(decided, commands);
  t.deepEqual([rig.has('first'), rig.has('second')], [true, true]);
});

onEngines('set_model changes the model and keeps the context', async (t, id) => {
  const rig = await Rig.start(t, id);
  await rig.ask('Apple');
  t.notRegex(rig.heard.model, otherModels[id][1]);

  await rig.call('set_model', {model: await otherModel(rig, id)});
  await rig.ask('Banana');

  t.regex(rig.heard.model, otherModels[id][1]);
  t.deepEqual(found(rig.heard.text, 'Apple', 'Banana'), ['Apple', 'Banana']);
});

onEngines(
  'set_reasoning_effort changes the effort, which outlasts a restart with the model and history',
  async (t, id) => {
    const rig = await Rig.start(t, id);
    await rig.call('set_model', {model: await otherModel(rig, id)});
    for (const reasoningEffort of ['high', 'low']) {
      await rig.call('set_reasoning_effort', {reasoningEffort});
      await rig.ask(`Try ${reasoningEffort}`);
      t.is(rig.heard.effort, reasoningEffort);
    }

    rig.daemon = await rig.daemon.restart();
    await rig.ask('Try again');

    t.is(rig.heard.effort, 'low');
    t.regex(rig.heard.model, otherModels[id][1]);
    t.deepEqual(found(rig.heard.text, 'Try (high|low|again)'), ['Try high', 'Try low', 'Try again']);
    t.true(
      rig.heard.messages.some(({role}) => role === 'assistant'),
      'the engine resumed its own session',
    );
  },
);

onEngines("set_profile brings the profile's instructions and approvals, and keeps the context", async (t, id) => {
  const profiles = {
    locked: {engine: id, instructions: 'Answer in verse', approvals: 'deny'},
    open: {engine: id, approvals: 'allow'},
  };
  const rig = await Rig.start(t, id, {profiles, settings: {profileId: 'open'}});
  await rig.ask('Apple', {run: 'touch before'});

  await rig.call('set_profile', {profileId: 'locked'});
  await rig.ask('Banana', {run: 'touch after'});

  t.deepEqual([rig.has('before'), rig.has('after')], [true, false]);
  t.regex(rig.heard.system + rig.heard.text, /Answer in verse/);
  t.deepEqual(found(rig.heard.text, 'Apple', 'Banana'), ['Apple', 'Banana']);
});

for (const instruction of [undefined, 'Keep the fruit names']) {
  onEngines(
    `compact_session shrinks the context ${instruction ? 'and carries its' : 'with no'} instruction`,
    async (t, id) => {
      const rig = await Rig.start(t, id);
      await rig.ask('Apple', {say: `Rambling on: ${Array.from({length: 200}, () => randomUUID())}`});
      await rig.ask('Banana');
      const before = rig.model.requests.length;

      t.like(await rig.call('compact_session', {instruction}), {status: 'completed'});
      const asked = rig.model.requests
        .slice(before)
        .map(({system, text}) => system + text)
        .join();
      await rig.ask('Cherry');

      t.regex(asked, /Rambling on/);
      t.true(asked.includes(instruction ?? ''));
      t.true(rig.heard.text.includes(summary));
      t.notRegex(rig.heard.text, /Rambling on/);
      t.is(rig.events('session_compacted').length, 1);
    },
  );
}

onEngines('fork_session holds the past and nothing later, and leaves the first branch whole', async (t, id) => {
  const rig = await Rig.start(t, id);
  const fruit = () => found(rig.heard.text, 'Apple', 'Red', 'Banana', 'Yellow', 'Cherry', 'Damson', 'Elder');
  await rig.ask('Apple', {say: 'Red'});
  await rig.ask('Banana', {say: 'Yellow'});
  const {messages} = await rig.call('messages');

  await rig.call('fork_session', {fromMessageId: messages[1].id});
  await rig.ask('Cherry');
  t.deepEqual(fruit(), ['Apple', 'Red', 'Cherry']);

  await rig.call('switch_branch', {branchId: rig.sessionId});
  await rig.ask('Damson');
  t.deepEqual(fruit(), ['Apple', 'Red', 'Banana', 'Yellow', 'Damson']);

  await rig.call('fork_session', {fromMessageId: messages[2].id});
  await rig.ask('Elder');
  t.deepEqual(fruit(), ['Apple', 'Red', 'Banana', 'Elder']);
});

test.serial('a conversation moves from Codex to Claude Code in mid-session', async t => {
  const [codex, claude] = [await mocked(t, 'codex'), await mocked(t, 'claude')];
  const daemon = startDaemon(t, {config: {engines: {codex: codex.entry, claude: claude.entry}}});
  const rig = new Rig(daemon, codex.model);
  await rig.create({profileId: 'codex', approvals: 'allow'});
  await rig.ask('Apple', {run: 'echo Pip$((6 * 7))'}, {say: 'Red'});

  await rig.call('set_profile', {profileId: 'claude'});
  await rig.call('prompt', {text: claude.model.on('Banana', {say: 'Yellow'})});

  t.like(await rig.lastRun(), {status: 'completed', text: 'Yellow'});
  t.deepEqual(found(claude.model.turns[0].text, 'Apple', 'Pip42', '\\bRed\\b', 'Banana'), [
    'Apple',
    'Pip42',
    'Red',
    'Banana',
  ]);
  await daemon.end();
});
