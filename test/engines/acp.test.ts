import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {refuseSystemPolicy} from '../../src/engines/acp/gemini/setup.js';
import type {Launch} from '../../src/engines/engine.js';
import {parts, startEngine} from '../support/engine-host.js';
import {type Flags, fakeEngine, logOf, script} from '../support/fake.js';
import {scratch, writeFiles} from '../support/scratch.js';

const start = (t: ExecutionContext, flags?: Flags, more?: Partial<Launch>) =>
  startEngine(t, 'fake', fakeEngine(flags), more);
const never = () => new Promise<boolean>(() => {});
const large = {providerId: 'acme', modelId: 'large'};

test('a turn gives its thoughts, text, plan, context and spend in order', async t => {
  const {ask, host} = await start(t);

  await ask(
    script(
      {think: 'hm'},
      {say: 'hello'},
      {plan: [{content: 'look', status: 'in_progress'}]},
      {cost: 0.5},
      {usage: {inputTokens: 10, outputTokens: 4, cachedReadTokens: 3}},
    ),
  );

  t.deepEqual(JSON.parse(JSON.stringify(host.events)), [
    {type: 'thinking', text: 'hm'},
    {type: 'text', text: 'hello'},
    {type: 'plan', entries: [{content: 'look', status: 'in_progress', priority: 'medium'}]},
    {type: 'context', used: 100, size: 1000},
    {type: 'usage', meter: 'cost', dollars: 0.5},
    {type: 'usage', meter: 'prompt-1', usage: {inputTokens: 10, outputTokens: 4, cacheReadTokens: 3}},
  ]);
});

test('an approval shows the diff or the command, and holds for that one call', async t => {
  const log = join(scratch(), 'log');
  const {ask, host, cwd} = await start(t, {log});
  const path = join(cwd, 'a.txt');
  host.answer = call => call.kind === 'edit';

  await ask(script({write: 'a.txt', text: 'new', ask: true}, {run: 'touch b', ask: true}));

  t.like(host.asked, [
    {name: 'write', locations: [path], diffs: [{path, newText: 'new'}]},
    {name: 'bash', command: 'touch b'},
  ]);
  t.is(readFileSync(path, 'utf8'), 'new');
  t.false(existsSync(join(cwd, 'b')));
  t.deepEqual(
    logOf(log).flatMap(({result}) => result?.outcome.optionId ?? []),
    ['allow_once-id', 'reject_once-id'],
  );
});

test('a call is announced once, when its input is known, and ends once', async t => {
  const {ask, host} = await start(t);
  const step = (sessionUpdate: string, fields: object) => ({update: {sessionUpdate, toolCallId: 'c', ...fields}});

  await ask(
    script(
      step('tool_call', {title: 'bash', kind: 'execute', status: 'pending', rawInput: {}}),
      step('tool_call_update', {title: 'List', status: 'in_progress', rawInput: {command: ['ls', 'a b']}}),
      step('tool_call_update', {status: 'completed', rawOutput: {output: 'files'}}),
      step('tool_call_update', {status: 'completed'}),
    ),
  );

  t.is(host.events.length, 2);
  t.like(host.events, [
    {type: 'tool_call', call: {name: 'bash', title: 'List', command: "ls 'a b'"}},
    {type: 'tool_result', id: 'c', content: parts('files')},
  ]);
});

test('a question about an unknown call is surfaced, and an unknown method is refused', async t => {
  const {ask, host} = await start(t);

  t.is(await ask(script({permission: {toolCallId: 'ghost', title: 'Boo'}})), 'allowed');
  t.like(host.asked, [{id: 'ghost', title: 'Boo'}]);
  t.like(JSON.parse(await ask(script({request: 'fs/read_text_file'}))), {error: {code: -32601}});
});

test('an interrupt withdraws the open approval, and the session goes on', async t => {
  const {engine, host, ask} = await start(t);
  host.answer = never;
  const turn = engine.prompt(parts(script({run: 'true', ask: true})));
  await host.until(() => host.asked.length);

  engine.interrupt();
  engine.interrupt();

  t.deepEqual(await turn, {status: 'interrupted'});
  t.is(await ask('hello'), 'ok');
});

test('a steer is answered inside the turn, and one that comes too late is reported', async t => {
  const {engine, host} = await start(t, {steering: true});
  const turn = engine.prompt(parts(script({say: 'a'}, {wait: 'steer'})));
  await host.until(() => host.text);

  t.true(await engine.steer!(parts(script({say: 'b'}))));
  await turn;

  t.is(host.text, 'ab');
  t.false(await engine.steer!(parts('late')));
});

test('an engine that offers nothing optional is credited with nothing', async t => {
  const {engine} = await start(t);

  t.deepEqual(engine.abilities, {images: false, instructions: false, forgetsInterrupted: false});
  t.false(await engine.canCompact());
  t.is(engine.steer, undefined);
  t.deepEqual(await engine.models(), []);
  await t.throwsAsync(engine.configure({model: large}), {message: /no model acme\/large/});
  await t.throwsAsync(engine.configure({reasoningEffort: 'low'}), {message: /no choice of reasoning effort/});
});

test('settings are applied at the start, changed between turns and withdrawn again', async t => {
  const flags = {models: ['acme/Small', 'acme/Large'], efforts: ['low', 'high'], instructions: true};
  const instructions = 'Be brief.';
  const {engine, ask} = await start(t, flags, {settings: {model: large, reasoningEffort: 'max', instructions}});
  const settings = async () => JSON.parse(await ask(script({echo: 'settings'})));

  t.like(await engine.models(), [{default: true}, {model: large, efforts: ['low', 'high'], default: false}]);
  t.like(await settings(), {model: 'acme/Large', effort: 'high', instructions});
  t.true(await engine.configure({instructions}));
  t.like(await settings(), {model: 'acme/Small', effort: 'low'});
  t.false(await engine.configure({instructions: 'Be long.'}));
});

test('an engine that offers efforts but no choice of model lists them under a default model', async t => {
  const {engine} = await start(t, {efforts: ['low', 'high']});

  t.like(await engine.models(), [{model: {providerId: 'fake', modelId: 'default'}, efforts: ['low', 'high']}]);
});

test('an MCP server is passed on in full, or refused if the engine cannot reach it', async t => {
  const {ask} = await start(t, {}, {settings: {mcpServers: [{name: 'a', command: 'serve'}]}});
  const remote = {settings: {mcpServers: [{name: 'b', url: 'http://127.0.0.1/mcp'}]}};

  t.deepEqual(JSON.parse(await ask(script({echo: 'settings'}))).mcpServers, [
    {name: 'a', command: 'serve', args: [], env: []},
  ]);
  await t.throwsAsync(start(t, {}, remote), {message: /MCP server b.*http/});
});

test('only compact() compacts: a prompt that looks like the command is text', async t => {
  const {engine, ask, host} = await start(t, {compact: 'instructed'});

  t.is(await ask('/compact'), 'ok');
  t.true(await engine.canCompact('names'));
  t.deepEqual(await engine.compact('names'), {status: 'completed', summary: 'summary of 2 messages: names'});
  t.is(host.text, 'ok');
});

test('an engine is heard out on its commands before a first compaction, or a first prompt that starts like one', async t => {
  const [compacting, prompted] = await Promise.all([start(t, {compact: 'bare'}), start(t, {compact: 'bare'})]);

  t.deepEqual([await compacting.engine.canCompact(), await compacting.engine.canCompact('names')], [true, false]);
  const text = `/usr/bin ${script({echo: 'prompt'})}`;
  t.is(await prompted.ask(text), `\u200b${text}`);
});

for (const [reopen, resumed] of [
  [undefined, true],
  ['load', true],
  ['refuse', false],
  ['crash', false],
] as const) {
  test(`an engine whose way to reopen a session is ${reopen ?? 'resume'} says truly what it holds`, async t => {
    const flags = {history: scratch(), reopen};
    const first = await start(t, flags);
    await first.ask('remember');

    const {engine, host, ask} = await start(t, flags, {from: {session: first.engine.session}});

    t.is(engine.resumed, resumed);
    t.deepEqual(host.events, []);
    t.is((await ask(script({echo: 'context'}))).includes('remember'), resumed);
  });
}

test('a fork holds the past and nothing later', async t => {
  const flags = {history: scratch(), fork: true};
  const parent = await start(t, flags);
  const {anchor} = await parent.engine.prompt(parts('early'));
  await parent.ask('late');

  const {engine, ask} = await start(t, flags, {from: {session: parent.engine.session, forkAt: anchor}});

  t.not(engine.session, parent.engine.session);
  t.deepEqual(JSON.parse(await ask(script({echo: 'context'}))), [
    {role: 'user', text: 'early'},
    {role: 'agent', text: 'ok'},
  ]);
});

test('errors and stop reasons are sorted, and the session outlives them', async t => {
  const {engine, ask} = await start(t);
  const codeOf = (step: Parameters<typeof script>[0]) => ask(script(step)).catch(failure => failure.code);

  t.is(await codeOf({fail: 'Go away', code: -32000}), 'auth_required');
  t.is(await codeOf({fail: 'Slow down', code: 429}), 'rate_limited');
  t.is(await codeOf({fail: 'Internal error', data: {details: 'API Error: 503'}}), 'provider_unavailable');
  t.is(await codeOf({stop: 'refusal'}), 'other');
  t.is(await codeOf({stop: 'cancelled'}), 'other');
  t.deepEqual(await engine.prompt(parts(script({stop: 'max_tokens'}))), {status: 'completed', truncated: true});
});

test('what a resumed session had cost before is not counted again', async t => {
  const flags = {history: scratch()};
  const first = await start(t, flags);
  await first.ask(script({cost: 2}));

  const {ask, host} = await start(t, flags, {from: {session: first.engine.session, dollars: 2}});
  await ask(script({cost: 0.5}, {cost: 0.25}));

  t.deepEqual(
    host.of('usage').map(({dollars}) => dollars),
    [0.5, 0.75],
  );
});

test("a fork is not charged for what its parent spent, even after the fork's point", async t => {
  const flags = {history: scratch(), fork: true};
  const parent = await start(t, flags);
  const {anchor} = await parent.engine.prompt(parts(script({cost: 1})));
  await parent.ask(script({cost: 2}));

  const from = {session: parent.engine.session, forkAt: anchor, dollars: 1, parentDollars: 3};
  const {ask, host} = await start(t, flags, {from});
  await ask(script({cost: 0.25}));

  t.like(host.of('usage'), [{dollars: 0.25}]);
});

test("Gemini CLI is refused where the machine's own policies would replace ours", async t => {
  const folder = scratch();
  await refuseSystemPolicy(join(folder, 'absent'));
  writeFiles(folder, {'README.md': ''});
  await refuseSystemPolicy(folder);

  writeFiles(folder, {'site.toml': ''});

  await t.throwsAsync(refuseSystemPolicy(folder), {message: new RegExp(`policies in ${folder} replace`)});
});
