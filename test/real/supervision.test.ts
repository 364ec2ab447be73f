// Spend, provider errors, budgets and a daemon's death, on every real engine.
import {readdirSync} from 'node:fs';
import {descendantsOf, survivors} from '../support/processes.js';
import type {EngineId} from './engines.js';
import {longCommand, longCommandIn, onEngines, Rig} from './rig.js';

const allow = {approvals: 'allow'};

onEngines('each token that the model reported is counted once, in its own run', async (t, id) => {
  const rig = await Rig.start(t, id, {settings: allow});
  const tokens = ({usage}: any) => [usage.inputTokens, usage.outputTokens, usage.cacheReadTokens ?? 0];

  const one = await rig.ask('Apple', {say: 'Red', usage: {input: 1000, output: 100}});
  const two = await rig.ask(
    'Banana',
    {run: 'true', usage: {input: 200, output: 20}},
    {say: 'Yellow', usage: {input: 30, output: 3}},
  );
  rig.daemon = await rig.daemon.restart();
  const resumed = await rig.ask('Cherry', {say: 'Dark', usage: {input: 1000, output: 100}});
  const cached = await rig.ask('Damson', {say: 'Blue', usage: {input: 4, output: 5, cached: 600}});

  t.deepEqual(tokens(one), [1000, 100, 0]);
  t.deepEqual(tokens(two), [230, 23, 0]);
  t.deepEqual(tokens(resumed), [1000, 100, 0]);
  t.deepEqual(tokens(cached), [4, 5, 600]);
  t.is(one.cost === undefined, id === 'codex' || id === 'gemini');
  t.deepEqual(resumed.cost, one.cost);
});

onEngines('401, 429 and 500 fail the run with their own codes, and the session goes on', async (t, id) => {
  const rig = await Rig.start(t, id);

  for (const [fail, code] of [
    [401, 'auth_required'],
    [429, 'rate_limited'],
    [500, 'provider_unavailable'],
  ] as const) {
    await rig.prompt(`Status ${fail}`, {fail});
    t.like(await rig.lastRun(), {status: 'failed', error: {code}, text: undefined});
  }

  t.like(await rig.ask('Apple', {say: 'Red'}), {text: 'Red'});
});

onEngines('killing the daemon during a command leaves no process, and the next daemon resumes', async (t, id) => {
  const rig = await Rig.start(t, id, {settings: allow});
  await rig.ask('Apple', {say: 'Red'});
  const {attemptId} = await rig.prompt('Banana', {run: longCommand});
  await longCommandIn(rig.daemon.cwd);
  const family = descendantsOf(rig.daemon.pid);

  rig.daemon.child.kill('SIGSTOP');
  const watcher = rig.daemon.another();
  t.like(await watcher.call('agent/state', {sessionId: rig.sessionId}), {status: 'running'}, 'paused is not dead');
  await watcher.end();
  rig.daemon.child.kill('SIGKILL');

  t.deepEqual(await survivors(family, 5000), []);
  rig.daemon = rig.daemon.another();
  t.like(await rig.lastRun(), {attemptId, status: 'interrupted', error: {code: 'daemon_died'}});
  t.like(await rig.ask('Cherry', {say: 'Dark'}), {text: 'Dark'});
  t.regex(rig.heard.text, /Apple.*Red.*Cherry/s);
});

const stopped = {status: 'cancelled', error: {code: 'budget'}};

/** Eight steps of 21,000 tokens, each leaving a file. */
const steps = Array.from({length: 8}, (_, index) => ({
  run: `touch step-${index}`,
  usage: {input: 20_000, output: 1000},
}));

const price = {input: 1, output: 2};
/** For the engines that report no cost. */
const prices: Partial<Record<EngineId, object>> = {codex: {'mock-a': price}, gemini: {auto: price}};

async function spendUnder(rig: Rig, id: EngineId, budget: object) {
  await rig.create({profileId: id, ...allow, budget});
  await rig.prompt(`Spend ${Object.keys(budget)}`, ...steps);
  return {run: await rig.lastRun(), done: readdirSync(rig.daemon.cwd).length};
}

onEngines('a budget of tool calls stops the run before the call that would pass it', async (t, id) => {
  const {run, done} = await spendUnder(await Rig.start(t, id), id, {max_tool_calls: 2});

  t.like(run, stopped);
  t.is(done, 2);
});

onEngines('a budget of time stops a run whose reply never ends', async (t, id) => {
  const rig = await Rig.start(t, id, {settings: {budget: {max_wall_ms: 2000}}});

  await rig.prompt('Apple', {say: 'Thinking', hold: new Promise(() => {})});

  t.like(await rig.lastRun(), stopped);
});

onEngines('a budget of tokens stops the run within one further step', async (t, id) => {
  const {run, done} = await spendUnder(await Rig.start(t, id), id, {max_tokens: 30_000});

  t.like(run, stopped);
  t.true(done >= 1 && done <= 3, `the second step passes the cap, and ${done} ran`);
});

onEngines('a budget of cost stops the run within one further step', async (t, id) => {
  const rig = await Rig.start(t, id, {entry: {prices: prices[id]}});
  // A step costs 0.1 dollars on Claude Code's default model, and 0.022 on the mock's.
  const {run, done} = await spendUnder(rig, id, {max_cost_micros: id === 'claude' ? '150000' : '30000'});

  t.like(run, stopped);
  t.true(done >= 1 && done <= 3, `the second step passes the cap, and ${done} ran`);
});

onEngines(
  'the password of its port is masked when a command prints it',
  async (t, id) => {
    const rig = await Rig.start(t, id, {settings: allow});

    await rig.ask('Show', {run: 'echo "<$OPENCODE_SERVER_PASSWORD>"'});

    const {messages} = await rig.call('messages');
    t.is(messages.find(({type}: any) => type === 'tool_result').content[0].text.trim(), '<[masked]>');
  },
  ['opencode'],
);
