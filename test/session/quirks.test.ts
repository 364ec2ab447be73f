// What ACP allows, and other people's engines do.
import test from 'ava';
import type {Step} from '../support/fake.js';
import {begin, rowOf, rowsOf} from '../support/sessions.js';

const named = (fields: object = {}): Step => ({
  update: {sessionUpdate: 'tool_call', toolCallId: 'a', title: 'Work', ...fields},
});
const updated = (fields: object): Step => ({update: {sessionUpdate: 'tool_call_update', toolCallId: 'a', ...fields}});
const asking = (...kinds: string[]): Step => ({
  request: 'session/request_permission',
  params: {toolCall: {toolCallId: 'a'}, options: kinds.map(kind => ({kind, optionId: kind, name: kind}))},
});

test('a call that comes in pieces is recorded with its kind and input', async t => {
  const {session} = await begin(t);

  await session.run(named(), updated({kind: 'edit', rawInput: {path: 'a.txt'}}), updated({status: 'completed'}));

  t.like(await session.records('tool_call_requested'), [{payload: {toolName: 'edit', arguments: {path: 'a.txt'}}}]);
});

test('a call whose input never comes is announced while it is still open', async t => {
  const {session} = await begin(t);

  await session.prompt(named({kind: 'read'}), {wait: 'cancel'});

  t.like(await session.event('tool_call_requested'), {payload: {toolName: 'read', arguments: {}}});
});

test('a call that cannot be allowed just once is denied, and its receipt says why', async t => {
  const {session, daemon} = await begin(t, {settings: {approvals: 'allow'}});

  const {text} = await session.run(asking('allow_always', 'reject_always'));

  t.regex(text, /"optionId":"reject_always"/);
  t.like(await rowsOf(daemon, 'receipt', {action: 'approval'}), [
    {to: 'deny', observed_basis: 'the engine offers no way to allow it only once'},
  ]);
});

test('a granted command is asked about again in another folder', async t => {
  const {session} = await begin(t);
  const clean = (cwd?: string): Step => ({tool: 'sh', kind: 'execute', ask: true, input: {command: 'rm -r out', cwd}});
  const {runId, approvalId} = await session.untilAsked(clean(), clean('.'), clean('/'));

  await session.answer(approvalId, 'allow_session');
  await session.asked(runId, 1);

  t.is((await session.state()).pendingApproval.arguments.cwd, '/');
});

test('thought that is counted apart from output is added to it', async t => {
  const {session} = await begin(t);
  const spent = async (totalTokens: number) =>
    (await session.run({usage: {inputTokens: 10, outputTokens: 5, thoughtTokens: 3, totalTokens}})).usage;

  t.deepEqual(await spent(18), {inputTokens: 10, outputTokens: 8, reasoningTokens: 3});
  t.deepEqual(await spent(15), {inputTokens: 10, outputTokens: 5, reasoningTokens: 3});
});

test('a prompt is guarded only where the engine could take it for a command', async t => {
  const [plain, commanding] = await Promise.all([begin(t), begin(t, {fake: {compact: 'bare'}})]);
  for (const {session} of [plain, commanding])
    for (const text of ['hi', '/usr/bin is empty', '$5', '/clear']) await session.run(text);

  t.deepEqual(plain.rig.prompts, ['hi', '/usr/bin is empty', '$5', '\u200b/clear']);
  t.deepEqual(commanding.rig.prompts, ['hi', '\u200b/usr/bin is empty', '$5', '\u200b/clear']);
});

test("a status in an error's data sorts the failure", async t => {
  const {session} = await begin(t);

  t.like(await session.run({fail: 'no', data: {status: 429}}), {error: {code: 'rate_limited'}});
});

test("a session's budget keeps the caps of its profile that it does not mention", async t => {
  const profiles = {capped: {engine: 'fake', budget: {max_tool_calls: 5, max_tokens: 1}}};
  const {session, daemon} = await begin(t, {
    config: {profiles},
    settings: {profileId: 'capped', budget: {max_tokens: 9}},
  });

  const {attemptId} = await session.run('go');

  t.deepEqual((await rowOf(daemon, 'attempt', attemptId)).budget, {max_tool_calls: 5, max_tokens: 9});
});

test('the state says at once when a fork or a compaction will be seeded', async t => {
  const {session} = await begin(t);
  const seeded = async () => (await session.state()).seeded;
  await session.run('the apple');

  await session.call('fork_session', {fromMessageId: (await session.messages())[1].id});
  t.true(await seeded());
  await session.call('switch_branch', {branchId: session.id});
  t.falsy(await seeded());
  await session.call('compact_session');
  t.true(await seeded());
});
