import {existsSync} from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';
import test, {type ExecutionContext} from 'ava';
import {script} from '../support/fake.js';
import {amendAttempt, begin, pathOf, rowsOf, type Session} from '../support/sessions.js';

const usage = {inputTokens: 60, outputTokens: 40};
const write = (name: string) => ({write: name, ask: true});

async function ranOut(t: ExecutionContext, session: Session, cause: RegExp) {
  const {status, error, attemptId} = await session.ended();
  t.deepEqual([status, error?.code], ['cancelled', 'budget']);
  t.regex(error.message, cause);
  t.like(await rowsOf(session.daemon, 'receipt', {action: 'budget'}), [{subject_id: attemptId}]);
  const items = await rowsOf(session.daemon, 'attention_item', {kind: 'budget', unresolved: true});
  t.like(items, [{subject_ref: `attempt/${attemptId}`}]);
  t.deepEqual((await pathOf(session.daemon, 'attempt', attemptId)).slice(-2), ['canceling', 'canceled']);
}

test('the call past max_tool_calls does not run', async t => {
  const {rig, session} = await begin(t, {settings: {approvals: 'allow', budget: {max_tool_calls: 2}}});

  await session.prompt(write('a'), write('b'), write('c'), {wait: 'cancel'});

  await ranOut(t, session, /max_tool_calls/);
  t.deepEqual(
    ['a', 'b', 'c'].filter(name => existsSync(rig.path(name))),
    ['a', 'b'],
  );
});

test('calls that come together and fit the cap are not held against it', async t => {
  const {session} = await begin(t, {settings: {approvals: 'allow', budget: {max_tool_calls: 2}}});

  for (const _ of ['each run', 'has its own budget']) {
    t.is((await session.run({together: [write('a'), write('b')]})).status, 'completed');
  }
});

test('max_tokens counts over the turns of a run, needs no price, and keeps the next turn from starting', async t => {
  const {rig, session} = await begin(t, {settings: {budget: {max_tokens: 150}}});
  await session.hold([{usage}]);
  await session.call('follow_up', {text: script({usage})});
  await session.call('follow_up', {text: 'never'});

  session.release();

  await ranOut(t, session, /max_tokens/);
  const {lastRun, queued} = await session.state();
  t.deepEqual([lastRun.usage, lastRun.cost], [{inputTokens: 120, outputTokens: 80}, undefined]);
  t.is(rig.prompts.length, 2);
  t.like(queued, [{text: 'never'}]);
});

test('max_cost_micros stops a run in mid-turn', async t => {
  const {session} = await begin(t, {settings: {budget: {max_cost_micros: '500000'}}});
  t.is((await session.run({cost: 0.25}, {cost: 0.25})).status, 'completed');

  await session.prompt({cost: 0.25}, {cost: 0.5}, {wait: 'cancel'});

  await ranOut(t, session, /max_cost_micros/);
  t.is((await session.ended()).cost.amount, '0.75');
});

test('max_wall_ms stops a silent engine', async t => {
  const {session} = await begin(t, {settings: {budget: {max_wall_ms: 200}}});

  await session.prompt({wait: 'cancel'});

  await ranOut(t, session, /max_wall_ms/);
});

test('max_wall_ms stops an engine that hangs as it starts', async t => {
  const {session} = await begin(t, {fake: {hang: true}, settings: {budget: {max_wall_ms: 200}}});

  await session.prompt();

  await ranOut(t, session, /max_wall_ms/);
});

test('time spent waiting for an approval is not counted', async t => {
  const {session, daemon} = await begin(t);
  await session.run('warm up');
  const began = Date.now();
  const {attemptId, approvalId} = await session.untilAsked({tool: 'deploy', ask: true});
  const max_wall_ms = Date.now() - began + 2000;
  await amendAttempt(daemon, 'update_budget', attemptId, {budget: {max_wall_ms}});

  await sleep(max_wall_ms);
  await session.answer(approvalId, 'allow_once');

  t.is((await session.ended()).status, 'completed');
});

test('update_budget applies at once, from any daemon: a higher cap lets a run go on, and a lower stops it', async t => {
  const {rig, session} = await begin(t, {settings: {budget: {max_tool_calls: 1}}});
  const other = rig.another();
  const {runId, attemptId} = await session.hold([{tool: 'one'}], [{tool: 'two', ask: true}]);

  await amendAttempt(other, 'update_budget', attemptId, {budget: {max_tool_calls: 2}});
  session.release();
  await session.asked(runId);
  await amendAttempt(other, 'update_budget', attemptId, {budget: {max_tool_calls: 1}});

  await ranOut(t, session, /max_tool_calls/);
});

test('a cap that another daemon has raised holds even before the owner has heard of it', async t => {
  const {rig, session, daemon} = await begin(t);
  const other = rig.another();
  await other.call('kernel/status');
  const began = Date.now();
  const {attemptId} = await session.hold();
  const cap = Date.now() - began + 2000;
  await amendAttempt(daemon, 'update_budget', attemptId, {budget: {max_wall_ms: cap}});
  // After one more commit the owner has read the cap, and holds no lock.
  await daemon.call('kernel/create_task', {task_id: 'later'});

  daemon.child.kill('SIGSTOP');
  await amendAttempt(other, 'update_budget', attemptId, {budget: {max_wall_ms: 600_000}});
  await sleep(cap);
  daemon.child.kill('SIGCONT');
  await session.state();
  session.release();

  t.like(await session.ended(), {attemptId, status: 'completed'});
});

test("the budget of a harness's own attempt goes before the session's", async t => {
  const {session, daemon} = await begin(t, {settings: {budget: {max_tool_calls: 9}}});
  await daemon.call('kernel/create_task', {task_id: 'mine'});
  await daemon.call('kernel/create_attempt', {
    attempt_id: 'a',
    task_id: 'mine',
    engine: 'x',
    budget: {max_tool_calls: 0},
  });

  await session.call('prompt', {attemptId: 'a', text: script({tool: 'one'}, {wait: 'cancel'})});

  await ranOut(t, session, /max_tool_calls is 0/);
});

test('a cost cap is refused on an engine known to report no cost, and stops one found to report none', async t => {
  const settings = {budget: {max_cost_micros: '1000000'}};
  const {session, daemon} = await begin(t, {settings});
  const refusal = await daemon.refusal('agent/create_session', {...settings, profileId: 'shell'});
  t.is(refusal.code, 'invalid_request');
  t.regex(refusal.message, /prices/);

  await session.prompt({usage});

  await ranOut(t, session, /no cost.*prices/);
});

test('a run under a cost cap can be steered before its engine has reported any cost', async t => {
  const {session} = await begin(t, {settings: {budget: {max_cost_micros: '1000000'}}});
  await session.hold();

  await session.call('steer', {text: script({cost: 0.25})});

  t.like(await session.ended(), {status: 'completed', cost: {amount: '0.25'}});
});

test('with prices, a cost cap holds on an engine that reports only tokens', async t => {
  const entry = {prices: {large: {input: 1000, output: 1000}}};
  const {session} = await begin(t, {
    fake: {models: ['acme/Large']},
    entry,
    settings: {budget: {max_cost_micros: '99999'}},
  });

  await session.prompt({usage});

  await ranOut(t, session, /max_cost_micros/);
});
