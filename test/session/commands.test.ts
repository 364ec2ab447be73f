import {mkdirSync, rmSync} from 'node:fs';
import test from 'ava';
import {fakeEngine, script} from '../support/fake.js';
import {checkEvents} from '../support/replay.js';
import {begin, envelope, held, newId, Rig, Session, textOf, userMessage} from '../support/sessions.js';

const models = ['acme/Small', 'acme/Large'];
const large = {providerId: 'acme', modelId: 'large'};

/** Params that each command would accept, were the session right for it. */
const everyCommand = () => ({
  prompt: {message: userMessage('hello')},
  steer: {text: 'hello'},
  follow_up: {message: userMessage('hello')},
  abort: {},
  resolve_approval: {approvalId: newId(), decision: {type: 'deny'}},
  set_model: {model: large},
  set_reasoning_effort: {reasoningEffort: 'low'},
  set_profile: {profileId: 'shell'},
  compact_session: {},
  fork_session: {fromMessageId: newId(), branchId: newId()},
});

/** Each command's refusal, which must be the same in both forms. */
async function refusals(session: Session, types: string[]) {
  const codes: Record<string, string> = {};
  for (const [type, payload] of Object.entries(everyCommand()).filter(([type]) => types.includes(type))) {
    const short = await session.refused(type, payload);
    const {code} = await session.daemon.refusal('agent/submit', envelope(type, session.id, payload));
    codes[type] = code === short ? code : `${short}, but ${code} in an envelope`;
  }
  return codes;
}

const allWith = (types: string[], code: string) => Object.fromEntries(types.map(type => [type, code]));

test('a new session has two records, a root branch of its own id, and no engine yet', async t => {
  const metadata = {'org.example': {ticket: 7}};
  const {rig, session} = await begin(t, {settings: {title: 'First', metadata}});

  const records = await session.records();

  t.deepEqual(
    records.map(({type, payload}) => [type, payload]),
    [
      ['session_created', {profileId: 'fake', metadata}],
      ['configuration_changed', {profileId: 'fake'}],
    ],
  );
  t.like(await session.state(), {title: 'First', cwd: rig.box.cwd, activeBranchId: session.id, status: 'idle'});
  t.deepEqual(rig.pids, []);
});

test('a prompt streams its answer, then stores it, and the run finishes once', async t => {
  const {session} = await begin(t);
  const text = script({think: 'hm'}, {say: 'Grüße, 世界\u2028🙂', split: 4});

  const {runId, attemptId} = await session.call('prompt', {text});

  t.deepEqual(await session.ended(), {runId, attemptId, status: 'completed', text: 'Grüße, 世界\u2028🙂'});
  const [, answer] = await session.messages();
  const streamed = ['', ''];
  for (const {payload} of session.events('message_delta')) {
    t.is(payload.messageId, answer.id);
    streamed[payload.contentIndex] += payload.delta.text;
  }
  t.deepEqual(answer.content, [
    {type: 'thinking', text: streamed[0]},
    {type: 'text', text: streamed[1]},
  ]);
  t.deepEqual(await session.texts(), [text, 'Grüße, 世界\u2028🙂']);
  t.deepEqual(
    [...new Set(session.events().map(event => event.type))],
    ['run_started', 'message_delta', 'turn_checkpointed', 'run_finished'],
  );
  t.deepEqual(session.notifiedRecords, await session.records());
});

test('all eleven commands work as whole envelopes, and each is named as the cause of its record', async t => {
  const config = {profiles: {other: {engine: 'fake'}}};
  const {daemon} = new Rig(t, {fake: {models, efforts: ['low', 'high']}, config});
  const causes = new Map<string, string>();
  const submit = (type: string, sessionId: string | undefined, payload?: object) => {
    const sent = envelope(type, sessionId, payload);
    causes.set(sent.commandId, type);
    return daemon.call('agent/submit', sent);
  };
  const session = new Session(daemon, (await submit('create_session', undefined, {profileId: 'fake'})).sessionId);
  const [first, branchId] = [userMessage(script({tool: 'deploy', ask: true}, {wait: 'cancel'})), newId()];

  const {runId} = await submit('prompt', session.id, {message: first});
  const {approvalId} = await session.asked(runId);
  t.like(await submit('steer', session.id, {text: 'left'}), {runId});
  t.like(await submit('follow_up', session.id, {message: userMessage(script(...held))}), {runId});
  await submit('resolve_approval', session.id, {approvalId, decision: {type: 'allow_once'}});
  await session.isHeld(runId);
  t.deepEqual(await submit('abort', session.id), {runId, dropped: []});
  await session.ended();
  t.like(await submit('set_profile', session.id, {profileId: 'other'}), {profileId: 'other'});
  t.like(await submit('set_model', session.id, {model: large}), {model: large});
  t.like(await submit('set_reasoning_effort', session.id, {reasoningEffort: 'high'}), {reasoningEffort: 'high'});
  t.like(await submit('compact_session', session.id), {status: 'completed'});
  t.deepEqual(await submit('fork_session', session.id, {fromMessageId: first.id, branchId}), {branchId});

  t.deepEqual(await session.messages(), [first]);
  const caused = new Set((await session.records()).flatMap(record => causes.get(record.causationId) ?? []));
  t.deepEqual(
    [...causes.values()].filter(type => !caused.has(type)),
    ['abort', 'compact_session'],
  );
  checkEvents(session.events());
});

test('a command for no session, or for one in the wrong state, is refused and stores nothing', async t => {
  const {session, daemon} = await begin(t, {fake: {models}});
  const all = Object.keys(everyCommand());
  const needIdle = ['prompt', 'set_model', 'set_reasoning_effort', 'set_profile', 'compact_session', 'fork_session'];
  const storesNothing = async (target: Session, expected: Record<string, string>) => {
    const before = await daemon.call('kernel/watermark');
    t.deepEqual(await refusals(target, Object.keys(expected)), expected);
    t.deepEqual(await daemon.call('kernel/watermark'), before);
  };

  await storesNothing(new Session(daemon, newId()), allWith(all, 'not_found'));
  await storesNothing(session, {
    ...allWith(['steer', 'abort'], 'no_active_run'),
    ...allWith(['resolve_approval', 'fork_session'], 'not_found'),
    compact_session: 'invalid_request',
  });
  const {runId} = await session.hold([], [{tool: 'deploy', ask: true}]);
  await storesNothing(session, {...allWith(needIdle, 'run_already_active'), resolve_approval: 'not_found'});
  session.release();
  await session.asked(runId);
  await storesNothing(session, {...allWith(needIdle, 'run_already_active'), resolve_approval: 'not_found'});
});

test('a command that does not decode is refused with the field that is wrong', async t => {
  const {session, daemon} = await begin(t);
  const abort = envelope('abort', session.id);
  const cases: [string, object, string, RegExp][] = [
    ['submit', {...abort, protocolVersion: '2.0', type: 'fly'}, 'unsupported_protocol_version', /2\.0/],
    ['submit', {...abort, type: 'fly'}, 'unsupported_command', /fly/],
    ['submit', {...abort, sessionId: undefined}, 'invalid_command', /sessionId/],
    ['submit', {...abort, payload: undefined}, 'invalid_command', /payload/],
    ['prompt', {}, 'invalid_command', /text/],
    ['prompt', {text: ''}, 'invalid_command', /text/],
    ['prompt', {text: 'a\0b'}, 'invalid_command', /text/],
    ['prompt', {text: 'a', message: userMessage('b')}, 'invalid_command', /message/],
    ['steer', {text: 'x'.repeat(256 * 1024 + 1)}, 'invalid_command', /text/],
    ['set_reasoning_effort', {reasoningEffort: 'High'}, 'invalid_command', /reasoningEffort/],
    ['fork_session', {}, 'invalid_command', /fromMessageId/],
    ['create_session', {approvals: 'always'}, 'invalid_command', /approvals/],
  ];

  for (const [method, params, code, cause] of cases) {
    const refusal = await daemon.refusal(`agent/${method}`, params);
    t.like(refusal, {code, number: -32602, retry: 'never'});
    t.regex(refusal.message, cause);
  }
});

test('a session is refused a profile, a directory or a setting that it cannot have', async t => {
  const engines = {gone: {protocol: 'acp', command: 'no-such-engine'}, broken: fakeEngine({exit: 3})};
  const {daemon} = new Rig(t, {fake: {models}, config: {engines}});
  const cases: [object, string, RegExp][] = [
    [{profileId: 'nobody'}, 'unknown_profile', /nobody.*shell/],
    [{profileId: 'constructor'}, 'unknown_profile', /constructor/],
    [{cwd: 'nowhere'}, 'invalid_request', /nowhere/],
    [{model: {providerId: 'acme', modelId: 'huge'}}, 'unknown_model', /huge.*acme\/large/],
    [{profileId: 'gone', model: large}, 'engine_unavailable', /no-such-engine/],
    [{profileId: 'broken', model: large}, 'engine_unavailable', /3/],
    [{profileId: 'shell', instructions: 'Be brief.'}, 'invalid_request', /instructions/],
    [{profileId: 'shell', model: large}, 'invalid_request', /model/],
  ];

  for (const [params, code, cause] of cases) {
    const refusal = await daemon.refusal('agent/create_session', params);
    t.like(refusal, {code, number: -32803});
    t.regex(refusal.message, cause);
  }
  t.deepEqual(await daemon.call('agent/sessions'), {sessions: []});
});

test('a message id is used once in a session, whether it is stored or still queued', async t => {
  const {session} = await begin(t);
  const [stored, queued] = [userMessage(script(...held)), userMessage('later')];
  await session.call('prompt', {message: stored});
  await session.call('follow_up', {message: queued});

  t.is(await session.refused('follow_up', {message: stored}), 'invalid_request');
  t.is(await session.refused('follow_up', {message: queued}), 'invalid_request');
  session.release();
  await session.ended();
  t.is(await session.refused('prompt', {message: queued}), 'invalid_request');
});

test('sessionId may be left out only on a connection that has created exactly one session', async t => {
  const rig = new Rig(t);
  const {daemon} = rig;

  const [failed, orphan, , , state] = await Promise.all([
    daemon.refusal('agent/create_session', {profileId: 'nobody'}),
    daemon.refusal('agent/prompt', {text: 'hello'}),
    daemon.call('agent/create_session'),
    daemon.call('agent/prompt', {text: 'hello'}),
    daemon.call('agent/wait'),
  ]);

  t.deepEqual([failed.code, orphan.code, state.lastRun.text], ['unknown_profile', 'invalid_command', 'ok']);
  await rig.session();
  t.regex((await daemon.refusal('agent/state')).message, /more than one session/);
});

test('commands that are sent together take effect in order, even behind one that must ask the engine', async t => {
  const {session} = await begin(t, {fake: {models}});

  const [, , state] = await Promise.all([
    session.call('set_model', {model: large}),
    session.prompt({echo: 'settings'}),
    session.call('wait'),
  ]);

  t.is(JSON.parse(state.lastRun.text).model, 'acme/Large');
});

test('two clients prompt one session at once: one run starts, and the other is refused', async t => {
  const {rig, session} = await begin(t);
  const other = session.via(rig.another());
  await other.state();
  const params = {sessionId: session.id, text: script(...held)};

  const replies = await Promise.all([session, other].map(each => each.daemon.request('agent/prompt', params)));

  t.deepEqual(replies.map(reply => reply.error?.data.code ?? 'accepted').sort(), ['accepted', 'run_already_active']);
  session.release();
  await other.ended();
  t.is(rig.prompts.length, 1);
});

test('a run in a directory that has been removed fails, and names the directory', async t => {
  const rig = new Rig(t);
  mkdirSync(rig.path('doomed'));
  const session = await rig.session({cwd: 'doomed'});
  rmSync(rig.path('doomed'), {recursive: true});

  const {status, error} = await session.run('hello');

  t.is(status, 'failed');
  t.regex(error.message, /doomed/);
});

test('an answer past 1 MiB continues in further blocks, and is never cut', async t => {
  const {session} = await begin(t);
  const piece = '€'.repeat(1000);

  const {text} = await session.run({deltas: 800, text: piece});

  const [, answer] = await session.records('message_committed');
  t.is(answer.payload.message.content.length, 3);
  t.true(text === piece.repeat(800));
});

test('an answer too large for one frame continues in further messages, and nothing of it is lost', async t => {
  const {session} = await begin(t);

  await session.run({deltas: 17 * 64, text: 'x'.repeat(16_384)});

  const [, ...parts] = await session.records('message_committed');
  const messages = parts.map(record => record.payload.message);
  t.is(messages.map(textOf).join('').length, 17 * 2 ** 20);
  t.deepEqual([...new Set(messages.map(message => message.stopReason))], ['pause_turn', 'completed']);
  for (const record of parts) t.true(JSON.stringify(record).length < 16 * 2 ** 20);
});

test("an engine's odd names and empty output are made to fit the contract", async t => {
  const {session} = await begin(t);

  await session.run(
    {
      update: {
        sessionUpdate: 'tool_call',
        toolCallId: `ID\n${'x'.repeat(300)}`,
        name: 'Web Search!',
        status: 'completed',
      },
    },
    {tool: 'zip', input: {big: 'x'.repeat(300_000), nul: 'a\0b'}, error: 'no\0good'},
    {say: 'half \ud83d pair'},
  );

  const calls = await session.records('tool_call_requested');
  t.deepEqual(
    calls.map(({payload, metadata}) => [payload.toolName, metadata['dev.roundhouse'].name]),
    [
      ['web_search_', 'Web Search!'],
      ['zip', 'zip'],
    ],
  );
  t.deepEqual((await session.texts()).slice(1), ['[no output]', 'no\ufffdgood', 'half \ufffd pair']);
});
