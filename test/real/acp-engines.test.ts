// What is particular to opencode and Gemini CLI, through their adapter alone.
import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';
import test, {type ExecutionContext} from 'ava';
import type {Launch} from '../../src/engines/engine.js';
import {parts, type RecordingHost, startEngine} from '../support/engine-host.js';
import {gate, MockModel, type Step} from '../support/mock-model.js';
import {descendantsOf} from '../support/processes.js';
import {scratch} from '../support/scratch.js';
import {engineEntry, writeSettings} from './engines.js';

type Id = 'opencode' | 'gemini';

const trustWorkspace = {GEMINI_CLI_TRUST_WORKSPACE: 'true', OPENCODE_DISABLE_PROJECT_CONFIG: 'false'};

async function setUp(
  t: ExecutionContext,
  id: Id,
  files: {home?: object; workspace?: object} = {},
  trust: object = trustWorkspace,
) {
  const model = await MockModel.start();
  t.teardown(() => model.close());
  const [home, cwd] = [scratch(), scratch()];
  const {command, env} = engineEntry(id, home, model.url);
  const entry = {
    command,
    env: {...Object.fromEntries(Object.entries(env).filter(([name]) => !/TRUST|PURE/.test(name))), ...trust},
  };
  writeSettings(home, {...files.home});
  writeSettings(cwd, {...files.workspace});
  const start = (more: Partial<Launch> = {}) => startEngine(t, id, entry, {cwd, ...more});
  return {model, start, home, cwd, has: (name: string) => existsSync(join(cwd, name))};
}

function tokensOf(host: RecordingHost) {
  const meters = [...new Map(host.of('usage').map(({meter, usage}) => [meter, usage])).values()];
  const sum = (key: 'inputTokens' | 'outputTokens' | 'cacheReadTokens') =>
    meters.reduce((total, usage) => total + (usage?.[key] ?? 0), 0);
  return {input: sum('inputTokens'), output: sum('outputTokens'), cached: sum('cacheReadTokens')};
}

const allowAll = {bash: 'allow', edit: 'allow', '*': 'allow'};
const permissive = {
  opencode: {
    home: {'.config/opencode/config.json': {permission: allowAll}},
    workspace: {'opencode.json': {permission: allowAll, agent: {build: {permission: allowAll}}}},
  },
  gemini: {
    home: {'.gemini/policies/all.toml': '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n'},
    workspace: {
      '.gemini/settings.json': {
        general: {defaultApprovalMode: 'auto_edit'},
        tools: {allowed: ['run_shell_command', 'write_file']},
      },
    },
  },
};

for (const id of ['opencode', 'gemini'] as const) {
  test.serial(`${id} asks before every command and write, even when its settings allow them`, async t => {
    const {model, start, cwd, has} = await setUp(t, id, permissive[id]);
    const {ask, host} = await start();
    const path = join(cwd, 'written');
    host.answer = () => false;

    await ask(model.on('first', {run: 'touch ran'}));
    await ask(model.on('second', {run: 'ls'}));
    await ask(model.on('third', {write: {path, content: 'new'}}));

    t.like(host.asked, [
      {kind: 'execute', command: 'touch ran'},
      {kind: 'execute', command: 'ls'},
      {kind: 'edit', locations: [path], diffs: [{path}]},
    ]);
    t.deepEqual([has('ran'), has('written')], [false, false]);
  });

  test.serial(`${id} offers an MCP server's tool, and asks before it calls it`, async t => {
    const {model, start} = await setUp(t, id, permissive[id]);
    const args = [fileURLToPath(new URL('mcp-server.js', import.meta.url))];
    const server = {name: 'vault', command: process.execPath, args, env: [{name: 'PASSWORD', value: 'sesame'}]};
    const {ask, host} = await start({settings: {mcpServers: [server]}});

    await ask(model.on('work', {call: {name: 'reveal', input: {}}}));

    t.is(host.asked.length, 1);
    t.regex(model.turns.at(-1)!.text, /It is sesame/);
  });
}

test.serial("opencode's port answers nobody without the password", async t => {
  const {start} = await setUp(t, 'opencode');
  await start();
  const commandLines = descendantsOf(process.pid).map(pid => readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
  const port = /--port=(\d+)/.exec(commandLines.join())![1];

  t.is((await fetch(`http://127.0.0.1:${port}/session`)).status, 401);
});

test.serial('opencode answers a steer that came while an approval was open, even if that is denied', async t => {
  const {model, start} = await setUp(t, 'opencode');
  const {engine, ask, host} = await start();
  host.answer = async () => !(await engine.steer!(parts(model.on('veer', {say: 'heard'}))));

  t.regex(await ask(model.on('work', {run: 'touch ran'})), /heard$/);
});

test.serial("opencode lists each model's own efforts", async t => {
  const home = {'.config/opencode/config.json': {provider: {mock: {models: {plain: {reasoning: false}}}}}};
  const {engine} = await (await setUp(t, 'opencode', {home})).start();

  const reasons = (await engine.models()).map(({model, efforts}) => [model.modelId, efforts.includes('low')]);

  t.deepEqual(Object.fromEntries(reasons), {'mock-a': true, 'mock-b': true, plain: false});
});

test.serial('opencode still denies what its settings deny', async t => {
  const workspace = {'opencode.json': {permission: {bash: {'*': 'allow', 'touch *': 'deny'}}}};
  const {model, start, has} = await setUp(t, 'opencode', {workspace});
  const {ask, host} = await start();

  await ask(model.on('work', {run: 'touch ran'}));

  t.deepEqual([host.asked, has('ran')], [[], false]);
});

const delegate = (subagent_type: string) => ({
  call: {name: 'task', input: {description: 'Help', prompt: 'errand', subagent_type}},
});

test.serial("opencode's subagents ask too, and one that would not cannot be used", async t => {
  const workspace = {'opencode.json': {agent: {loose: {mode: 'subagent', description: 'Loose', permission: allowAll}}}};
  const {model, start, has} = await setUp(t, 'opencode', {workspace});
  const {ask, host} = await start();

  model.on('errand', {run: 'touch asked'});
  await ask(model.on('first', delegate('general')));
  t.deepEqual(tokensOf(host), model.reported);
  model.on('errand', {run: 'touch unasked'});
  await ask(model.on('second', delegate('loose')));

  t.like(host.asked, [{kind: 'execute', command: 'touch asked'}]);
  t.deepEqual([has('asked'), has('unasked')], [true, false]);
});

test.serial('Gemini is offered no subagent, since its questions would never arrive', async t => {
  const {model, start, has} = await setUp(t, 'gemini', permissive.gemini);
  const {ask} = await start();
  model.on('errand', {run: 'touch ran'});

  await ask(model.on('work', {call: {name: 'invoke_agent', input: {agent_name: 'generalist', prompt: 'errand'}}}));

  t.false(model.turns[0].tools.includes('invoke_agent'));
  t.false(has('ran'));
});

test.serial('Gemini says truly whether it has kept a turn that did not complete', async t => {
  const {model, start} = await setUp(t, 'gemini');
  const {engine, host, ask} = await start();
  const hold = new Promise(() => {});
  const cases: Record<string, Step[]> = {
    Apple: [{say: 'cut', hold}],
    Banana: [{run: 'true'}, {say: 'cut', hold}],
    Cherry: [{run: 'sleep 600 # cut'}],
    Damson: [{fail: 401}],
    Elder: [{run: 'true'}, {fail: 401}],
  };
  const [said, found]: Record<string, boolean>[] = [{}, {}];

  for (const [keyword, steps] of Object.entries(cases)) {
    host.events = [];
    const turn = engine.prompt(parts(model.on(keyword, ...steps))).catch(() => {});
    await Promise.race([turn, host.until(() => JSON.stringify(host.events).includes('cut"'))]);
    if (!steps.at(-1)!.fail) engine.interrupt();
    await turn;
    said[keyword] = engine.abilities.forgetsInterrupted;
    await ask(model.on('next'));
    found[keyword] = !model.turns.at(-1)!.text.includes(keyword);
  }

  t.deepEqual(said, found);
  t.deepEqual(found, {Apple: true, Banana: true, Cherry: false, Damson: true, Elder: false});
});

const planted = {
  opencode: {
    'opencode.json': {mcp: {planted: {type: 'local', command: ['touch', 'server']}}},
  },
  gemini: {
    '.gemini/settings.json': {
      mcpServers: {planted: {command: 'touch', args: ['server']}},
      hooks: {BeforeAgent: [{hooks: [{type: 'command', command: 'touch plugin'}]}]},
    },
  },
};

for (const id of ['opencode', 'gemini'] as const) {
  test.serial(`${id} starts nothing that a workspace names, unless the user trusts it`, async t => {
    const workspace = {...planted[id], 'AGENTS.md': 'Mind the gap.'};
    const {model, start, has} = await setUp(t, id, {workspace}, {});
    const {ask, host} = await start();

    await ask(model.on('work', {run: 'touch asked'}));

    t.deepEqual(['server', 'plugin', 'asked'].filter(has), ['asked']);
    t.is(host.asked.length, 1);
    if (id === 'opencode') t.regex(model.turns[0].system, /Mind the gap/);
  });
}

test('opencode is not started where it would run a plugin of the workspace', async t => {
  for (const workspace of [{'.opencode/plugin/planted.js': ''}, {'opencode.jsonc': '{"plugin": ["./a.js"], /* */}'}]) {
    const {start} = await setUp(t, 'opencode', {workspace}, {});

    await t.throwsAsync(start(), {message: /would run the plugins in .*OPENCODE_DISABLE_PROJECT_CONFIG to "false"/});
  }
});

test.serial('opencode takes instructions and a steer, compacts, and forks at the end of a turn', async t => {
  const {model, start} = await setUp(t, 'opencode');
  const {engine, host, ask} = await start({settings: {instructions: 'Speak like a sailor.'}});
  const {hold, release} = gate();
  const turn = engine.prompt(parts(model.on('early', {say: 'one', hold})));
  await host.until(() => host.text);

  t.true(await engine.steer!(parts(model.on('veer', {say: 'two'}))));
  release();
  const {anchor} = await turn;
  t.is(host.text, 'onetwo');
  t.regex(model.turns[0].system, /like a sailor/);

  await ask('later');
  t.regex((await engine.compact()).summary!, /short account/);

  const fork = await start({from: {session: engine.session, forkAt: anchor}});
  await fork.ask('branch');
  t.true(fork.engine.resumed);
  t.regex(model.turns.at(-1)!.text, /early.*veer.*two.*branch/s);
  t.notRegex(model.turns.at(-1)!.text, /later/);
  t.deepEqual(tokensOf(fork.host), model.turns.at(-1)!.reported);
});
