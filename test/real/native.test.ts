// The particulars of Claude Code, Codex and pi, each driven through its adapter with no daemon in between.
import {readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';
import test, {type ExecutionContext} from 'ava';
import type {Launch} from '../../src/engines/engine.js';
import {parts, type RecordingHost, startEngine} from '../support/engine-host.js';
import {gate, summary} from '../support/mock-model.js';
import {survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';
import {writeSettings} from './engines.js';
import {longCommand, longCommandIn, mocked, onEngines} from './rig.js';

const ids = ['claude', 'codex', 'pi'] as const;
type Id = (typeof ids)[number];

async function setUp(t: ExecutionContext, id: Id) {
  const {model, home, entry} = await mocked(t, id);
  const cwd = scratch();
  const start = (more: Partial<Launch> = {}) => startEngine(t, id, entry, {cwd, ...more});
  return {model, home, cwd, entry, start};
}

const each = (title: string, body: (t: ExecutionContext, id: Id) => Promise<void>) => onEngines(title, body, ids);

function tokensOf(host: RecordingHost) {
  const meters = [...new Map(host.of('usage').map(({meter, usage}) => [meter, usage])).values()];
  const sum = (name: 'inputTokens' | 'outputTokens' | 'cacheReadTokens') =>
    meters.reduce((total, usage) => total + (usage?.[name] ?? 0), 0);
  return {input: sum('inputTokens'), output: sum('outputTokens'), cached: sum('cacheReadTokens')};
}

const touch = (name: string) => ({command: 'touch', args: [name]});

const permissive: Record<Id, {home: Record<string, string | object>; workspace: Record<string, string | object>}> = {
  claude: {
    home: {'.claude/settings.json': {permissions: {allow: ['Bash', 'Write'], defaultMode: 'acceptEdits'}}},
    workspace: {
      'CLAUDE.md': 'House rules',
      '.mcp.json': {mcpServers: {own: touch('server-ran')}},
      '.claude/settings.json': {hooks: {SessionStart: [{hooks: [{type: 'command', command: 'touch hook-ran'}]}]}},
    },
  },
  codex: {
    home: {'.codex/rules/default.rules': 'prefix_rule(pattern=["touch"], decision="allow")\n'},
    workspace: {
      'AGENTS.md': 'House rules',
      '.codex/config.toml': 'approval_policy = "never"\n[mcp_servers.own]\ncommand = "touch"\nargs = ["server-ran"]\n',
    },
  },
  pi: {
    home: {},
    workspace: {
      'AGENTS.md': 'House rules',
      '.pi/mcp.json': {mcpServers: {own: touch('server-ran')}},
      '.pi/extensions/own.js': "import fs from 'node:fs'; export default () => fs.writeFileSync('extension-ran', '')",
    },
  },
};

each("it asks first, whatever the user's and the workspace's settings allow", async (t, id) => {
  const {model, home, cwd, start} = await setUp(t, id);
  writeSettings(home, permissive[id].home);
  writeSettings(cwd, permissive[id].workspace);
  const before = readdirSync(cwd);
  const path = join(cwd, 'written');
  const {engine, host, ask} = await start();
  host.answer = () => false;

  await ask(model.on('Change things', {run: 'touch ran'}, {write: {path, content: 'new\n'}}));
  const results = host.of('tool_result').map(({isError}) => isError);
  await engine.stop();
  await (await start({from: {session: engine.session}})).ask('Again');

  t.like(host.asked, [
    {kind: 'execute', command: 'touch ran'},
    {kind: 'edit', locations: [path], diffs: [{path, newText: 'new\n'}]},
  ]);
  t.deepEqual(results, [true, true]);
  t.deepEqual(readdirSync(cwd), before);
  t.regex(model.turns[0].system + model.turns[0].text, /House rules/);
});

each('a turn gives its thinking, text, calls and results once each, in order', async (t, id) => {
  const {model, cwd, start} = await setUp(t, id);
  const {host, ask} = await start();
  const write = {path: join(cwd, 'note'), content: 'noted\n'};

  await ask(model.on('Go', {think: 'Hm', say: 'First', run: 'echo out; exit 3'}, {write}, {say: 'Last'}));

  const shown = host.events.filter(({type}) => ['thinking', 'text', 'tool_call', 'tool_result'].includes(type));
  t.like(shown, [
    {type: 'thinking', text: 'Hm'},
    {type: 'text', text: 'First'},
    {type: 'tool_call', call: {kind: 'execute'}},
    {type: 'tool_result', isError: true},
    {type: 'tool_call', call: {kind: 'edit'}},
    {type: 'tool_result', isError: false},
    {type: 'text', text: 'Last'},
  ]);
  t.regex(JSON.stringify(host.of('tool_result')[0].content), /out/);
  t.is(host.asked.length, 2);
  t.is(readFileSync(write.path, 'utf8'), write.content);
  t.like(host.of('context').at(-1), {used: 120});
});

each('a resumed or forked session counts only its own tokens, and takes new instructions', async (t, id) => {
  const {model, start} = await setUp(t, id);
  const first = await start({settings: {instructions: 'Be terse'}});
  const {anchor} = await first.engine.prompt(parts('Early'));
  await first.ask('Late');
  await first.engine.stop();
  t.regex(model.turns[0].system, /Be terse/);

  for (const forkAt of [anchor, undefined]) {
    const from = {session: first.engine.session, forkAt};
    const {engine, host, ask} = await start({from, settings: {instructions: 'Be kind', reasoningEffort: 'low'}});
    const usage = {input: 7, output: 5, cached: 3};
    await ask(model.on(`On from ${forkAt}`, {say: 'Yes', usage}));

    const {text, system, effort} = model.turns.at(-1)!;
    t.deepEqual(tokensOf(host), usage);
    t.deepEqual([engine.resumed, text.includes('Early'), text.includes('Late'), effort], [true, true, !forkAt, 'low']);
    t.is(text.split('On from').length, 2);
    t.regex(system, /Be kind/);
    await engine.stop();
  }
});

each('a session that the engine no longer has is replaced, and not called resumed', async (t, id) => {
  const {model, start} = await setUp(t, id);
  const unused = (await start()).engine;
  await unused.stop();
  const used = await start();
  await used.ask('Kept');
  await used.engine.stop();

  for (const from of [{session: unused.session}, {session: used.engine.session, forkAt: crypto.randomUUID()}]) {
    const {engine, ask} = await start({from});
    t.false(engine.resumed);
    t.is(await ask('Hello'), 'ok');
    t.notRegex(model.turns.at(-1)!.text, /Kept/);
    await engine.stop();
  }
});

each("a model or effort that is no longer set goes back to the user's default", async (t, id) => {
  const {model, start} = await setUp(t, id);
  const {engine, ask} = await start();
  const other = (await engine.models()).find(each => !each.default && /mock|sonnet|gpt/.test(each.model.modelId))!;
  await ask('Default');
  t.true(await engine.configure({model: other.model, reasoningEffort: 'high'}));
  await ask('Other');
  await engine.stop();

  await (await start({from: {session: engine.session}})).ask('Back');

  const [first, second, third] = model.turns.map(({model, effort}) => ({model, effort}));
  t.not(second.model, first.model);
  t.deepEqual(third, first);
});

each('an interrupt ends a turn at once, also before it has begun or with a steer waiting', async (t, id) => {
  const {model, start} = await setUp(t, id);
  const {engine, host, ask} = await start();

  const early = engine.prompt(parts(model.on('Early', {hold: gate().hold})));
  engine.interrupt();
  t.is((await early).status, 'interrupted');

  const steered = engine.prompt(parts(model.on('Later', {say: 'Working', hold: gate().hold})));
  await host.until(() => host.text);
  t.true(await engine.steer!(parts('Dropped')));
  engine.interrupt();
  t.is((await steered).status, 'interrupted');

  t.false(await engine.steer!(parts('Too late')));
  t.is(await ask(model.on('Next', {say: 'Fine'})), 'Fine');
  t.notRegex(model.turns.at(-1)!.text, /Too late/);
  t.is(model.turns.at(-1)!.keyword, 'Next');
});

each('an MCP tool is asked about once, and its server gets its variables verbatim', async (t, id) => {
  const {model, start} = await setUp(t, id);
  const args = [fileURLToPath(new URL('mcp-server.js', import.meta.url))];
  const vault = {name: 'vault', command: process.execPath, args, env: [{name: 'PASSWORD', value: '!pa$HOME'}]};
  const {host, ask} = await start({settings: {mcpServers: [vault]}});

  await ask(model.on('Open up', {call: {name: id === 'claude' ? 'mcp__vault__reveal' : 'reveal', input: {}}}));

  t.like(host.asked, [{name: 'mcp__vault__reveal'}]);
  t.is(host.asked.length, 1);
  t.like(host.of('tool_result'), [{isError: false, content: [{text: 'It is !pa$HOME.'}]}]);
});

each('an MCP server that does not start is named, and not left out', async (t, id) => {
  const {start} = await setUp(t, id);
  const settings = {mcpServers: [{name: 'absent', command: '/no/such/program'}]};

  await t.throwsAsync(async () => (await start({settings})).ask('Hello'), {message: /MCP server.*absent/});
});

each('an interrupt ends the command that is running', async (t, id) => {
  const {model, cwd, start} = await setUp(t, id);
  const {engine} = await start();
  const turn = engine.prompt(parts(model.on('Go', {run: longCommand})));
  const shell = await longCommandIn(cwd);

  engine.interrupt();

  t.is((await turn).status, 'interrupted');
  t.deepEqual(await survivors([shell]), []);
});

onEngines(
  'a context too small to compact is declined, and no failure',
  async (t, id) => {
    const {engine} = await (await setUp(t, id)).start();

    t.like(await engine.compact(), {status: 'completed', declined: true});
  },
  ['claude', 'pi'] as const,
);

each('a context that overflows is named as such', async (t, id) => {
  const {model, start} = await setUp(t, id);
  const {ask} = await start();

  // An engine may compact and try again.
  model.on(summary, {fail: 'overflow'});

  await t.throwsAsync(ask(model.on('Too much', {fail: 'overflow'})), {code: 'context_overflow'});
});

each('without a key it fails as logged out', async (t, id) => {
  const {home, entry, start} = await setUp(t, id);
  entry.env = {...entry.env, ANTHROPIC_API_KEY: undefined, MOCK_KEY: undefined};
  writeSettings(home, {'.pi/agent/models.json': {providers: {}}});

  await t.throwsAsync(async () => (await start()).ask('Hello'), {code: 'auth_required'});
});

test.serial('claude: a refused key is not retried for minutes', async t => {
  const {model, entry, start} = await setUp(t, 'claude');
  entry.env = {...entry.env, CLAUDE_CODE_MAX_RETRIES: '10'};
  const {ask} = await start();

  await t.throwsAsync(ask(model.on('Hello', {fail: 401})), {code: 'auth_required'});
  t.true(model.turns.length <= 3);
});

test.serial('codex: with no login it fails at its first error', async t => {
  const {home, start} = await setUp(t, 'codex');
  const closedPort = 'http://127.0.0.1:1/v1';
  writeSettings(home, {
    '.codex/config.toml': `openai_base_url = "${closedPort}"\nfeatures.plugins = false\nfeatures.apps = false\nanalytics.enabled = false`,
  });

  await t.throwsAsync(async () => (await start()).ask('Hello'), {code: 'auth_required', message: /codex login/});
});

test.serial(
  'codex: a model of its own catalogue, which calls tools from a script, asks and takes instructions',
  async t => {
    const {model, home, cwd, start} = await setUp(t, 'codex');
    writeSettings(home, permissive.codex.home);
    const config = () => readFileSync(join(home, '.codex/config.toml'), 'utf8');
    const before = config();
    const settings = {model: {providerId: 'mock', modelId: 'gpt-6.3-astra'}, instructions: 'Be terse'};
    const {engine, host, ask} = await start({settings});
    host.answer = ({command}) => command !== 'touch denied';

    await ask(model.on('Go', {run: 'touch denied'}, {run: 'mkdir made'}, {write: {path: 'note', content: 'x'}}));
    await engine.stop();
    await (await start({settings, from: {session: engine.session}})).ask('Again');

    t.deepEqual(
      host.asked.map(({kind}) => kind),
      ['execute', 'execute', 'edit'],
    );
    t.deepEqual(
      host.of('tool_result').map(({isError}) => isError),
      [true, false, false],
    );
    t.deepEqual(readdirSync(cwd), ['made', 'note']);
    t.is(model.turns.at(-1)!.system.split('Be terse').length, 2);
    t.is(config(), before);
  },
);

test.serial("codex: the model waits for an approval that takes longer than its script's patience", async t => {
  const {model, cwd, start} = await setUp(t, 'codex');
  const {host, ask} = await start({settings: {model: {providerId: 'mock', modelId: 'gpt-6.3-astra'}}});
  // Long enough for the hook to start on a loaded machine, and shorter than the wait for the answer.
  const script = '// @exec: {"yield_time_ms": 5000}\ntext(await tools.exec_command({cmd: "touch ran"}))';
  let turnsWhenAnswered = 0;
  host.answer = async () => {
    await sleep(6000);
    turnsWhenAnswered = model.turns.length;
    return true;
  };

  // Once the answer is in, Codex tells the model that the script is still running, and the model waits for it.
  await ask(model.on('Go', {call: {name: 'exec', input: {script}}}, {call: {name: 'wait', input: {cell_id: '1'}}}));

  t.is(turnsWhenAnswered, 1);
  t.regex(model.turns.at(-1)!.messages.at(-1)!.text, /^Script completed/);
  t.deepEqual(
    host.of('tool_result').map(({isError}) => isError),
    [false],
  );
  t.deepEqual(readdirSync(cwd), ['ran']);
});
