import {once} from 'node:events';
import {existsSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {pathToFileURL} from 'node:url';
import test, {type ExecutionContext} from 'ava';
import {Daemon, sandbox} from '../support/daemon.js';
import {type Flags, fakeEngine, script} from '../support/fake.js';
import {choose, openEditor} from './editor.js';

const withFake = (t: ExecutionContext, flags: Flags = {}) =>
  sandbox(t, {config: {defaultProfile: 'fake', engines: {fake: fakeEngine(flags)}}});

const edit = script({write: 'a.txt', text: 'new', ask: true}, {say: 'done'});

test('an allowed edit shows its diff, happens, and has a receipt that names the editor', async t => {
  const box = withFake(t);
  const path = join(box.cwd, 'a.txt');
  writeFileSync(path, 'old');
  const editor = await openEditor(t, box);
  const {sessionId} = await editor.create();

  t.deepEqual(await editor.prompt(sessionId, edit), {stopReason: 'end_turn'});

  const diff = {type: 'diff', path, oldText: 'old', newText: 'new'};
  const [call] = editor.seen('tool_call');
  t.like(editor.asked, [{toolCall: {toolCallId: call.toolCallId, kind: 'edit', content: [diff], locations: [{path}]}}]);
  t.like(editor.seen('tool_call_update').at(-1), {toolCallId: call.toolCallId, status: 'completed', content: [diff]});
  t.is(editor.said(), 'done');
  t.is(readFileSync(path, 'utf8'), 'new');
  const where = {action: 'approval'};
  const {records} = await new Daemon(t, box).call('kernel/list_projection', {projection: 'receipt', where});
  t.like(records, [{receipt: {to: 'allow', actor: {id: 'test-editor'}}}]);
});

for (const [how, answer] of Object.entries({
  rejects: choose('reject_once'),
  dismisses: async () => ({outcome: {outcome: 'cancelled' as const}}),
  'fails to show': () => Promise.reject(new Error('no dialog')),
})) {
  test(`a call that the editor ${how} does not run, and the turn goes on`, async t => {
    const box = withFake(t);
    const editor = await openEditor(t, box, answer);

    t.deepEqual(await editor.prompt((await editor.create()).sessionId, edit), {stopReason: 'end_turn'});

    t.is(editor.seen('tool_call_update').at(-1).status, 'failed');
    t.false(existsSync(join(box.cwd, 'a.txt')));
  });
}

test('a command allowed for the session is asked about once', async t => {
  const editor = await openEditor(t, withFake(t), choose('allow_always'));

  await editor.prompt((await editor.create()).sessionId, script({repeat: 2, steps: [{run: 'true', ask: true}]}));

  t.deepEqual(
    editor.asked.map(({toolCall}) => toolCall.title),
    ['true'],
  );
  t.is(editor.seen('tool_call').length, 2);
});

test('a cancel ends the turn, both right behind the prompt and while the editor is being asked', async t => {
  const editor = await openEditor(t, withFake(t), async ({sessionId}) => {
    await editor.agent.notify('session/cancel', {sessionId});
    return {outcome: {outcome: 'cancelled'}};
  });
  const {sessionId} = await editor.create();

  const early = editor.prompt(sessionId, script({wait: 'cancel'}));
  await editor.agent.notify('session/cancel', {sessionId});

  t.deepEqual(await early, {stopReason: 'cancelled'});
  t.deepEqual(await editor.prompt(sessionId, script({run: 'true', ask: true}, {wait: 'cancel'})), {
    stopReason: 'cancelled',
  });
});

test('thoughts, plans, the fill of the context and a cut-off answer are shown', async t => {
  const editor = await openEditor(t, withFake(t));
  const plan = [{content: 'look', status: 'pending'}];
  const text = script({think: 'hm'}, {plan}, {cost: 0.5, used: 10, size: 100}, {say: 'and'}, {stop: 'max_tokens'});

  t.deepEqual(await editor.prompt((await editor.create()).sessionId, text), {stopReason: 'max_tokens'});

  t.like(editor.seen('agent_thought_chunk'), [{content: {text: 'hm'}}]);
  t.deepEqual(editor.seen('plan'), [{sessionUpdate: 'plan', entries: [{...plan[0], priority: 'medium'}]}]);
  t.like(editor.seen('usage_update'), [{used: 10, size: 100}]);
});

test('images, linked files and embedded files reach the engine', async t => {
  const box = withFake(t, {images: true});
  const editor = await openEditor(t, box);
  const {sessionId} = await editor.create();
  const uri = (name: string) => pathToFileURL(join(box.cwd, name)).href;

  await editor.prompt(
    sessionId,
    script({echo: 'prompt'}),
    {type: 'resource_link', name: 'a b', uri: uri('a b.txt')},
    {type: 'resource', resource: {uri: uri('unsaved.txt'), text: 'only in the buffer'}},
    {type: 'resource', resource: {uri: uri('empty.txt'), text: ''}},
    {type: 'image', mimeType: 'image/png', data: 'AAAA'},
  );

  t.true(editor.said().includes(join(box.cwd, 'a b.txt')));
  t.regex(editor.said(), /only in the buffer/);
  const {messages} = await new Daemon(t, box).call('agent/messages', {sessionId});
  t.like(messages[0].content.at(-1), {type: 'image', source: {data: 'AAAA'}});
});

test("the chosen model and effort, and the editor's MCP servers, reach the engine", async t => {
  const editor = await openEditor(t, withFake(t, {models: ['acme/Small', 'acme/Large'], efforts: ['low', 'high']}));
  const server = {name: 'docs', command: 'docs-server', args: [], env: [{name: 'A', value: '1'}]};
  const {sessionId, configOptions} = await editor.create([{...server, _meta: {x: 1}}]);
  t.like(await editor.optionsOf({sessionId, configOptions}), [
    {id: 'model', currentValue: 'acme/small'},
    {id: 'effort'},
  ]);
  const set = (configId: string, value: string) =>
    editor.agent.request('session/set_config_option', {sessionId, configId, value});

  await set('model', 'acme/large');
  t.like(await set('effort', 'high'), {configOptions: [{currentValue: 'acme/large'}, {currentValue: 'high'}]});
  await t.throwsAsync(set('model', 'acme/huge'), {message: /acme\/huge/});
  await editor.prompt(sessionId, script({echo: 'settings'}));

  t.like(JSON.parse(editor.said()), {model: 'acme/Large', effort: 'high', mcpServers: [server]});
});

test('with no profile named, the editor can move a session to another engine', async t => {
  const box = withFake(t);
  const editor = await openEditor(t, {...box, env: {...box.env, PATH: '/usr/bin:/bin'}}, undefined, []);
  const {sessionId, configOptions} = await editor.create();
  t.like(await editor.optionsOf({sessionId, configOptions}), [{id: 'profile', currentValue: 'fake'}]);

  await editor.agent.request('session/set_config_option', {sessionId, configId: 'profile', value: 'shell'});
  await editor.prompt(sessionId, 'echo from the shell');

  t.regex(editor.said(), /^from the shell/);
});

test('after a restart a session is listed, replayed in order and carried on', async t => {
  const box = withFake(t);
  const first = await openEditor(t, box);
  const {sessionId} = await first.create();
  await first.prompt(sessionId, edit);
  t.is(await first.quit(), 0);
  const editor = await openEditor(t, box);

  t.like(await editor.agent.request('session/list', {cwd: box.cwd}), {
    sessions: [{sessionId, cwd: box.cwd, title: edit}],
  });
  await editor.agent.request('session/load', {sessionId, cwd: box.cwd, mcpServers: []});

  t.like(editor.updates, [
    {sessionUpdate: 'user_message_chunk', content: {text: edit}},
    {sessionUpdate: 'tool_call', kind: 'edit'},
    {sessionUpdate: 'tool_call_update', status: 'completed', content: [{type: 'diff', newText: 'new'}]},
    {sessionUpdate: 'agent_message_chunk', content: {text: 'done'}},
  ]);
  t.deepEqual(await editor.prompt(sessionId, script({say: 'again'})), {stopReason: 'end_turn'});
});

test('/compact replaces the context, and a closed session takes no prompt', async t => {
  const box = withFake(t, {compact: 'instructed'});
  const editor = await openEditor(t, box);
  const {sessionId} = await editor.create();
  await editor.prompt(sessionId, 'hello');

  t.deepEqual(await editor.prompt(sessionId, '/compact keep names'), {stopReason: 'end_turn'});
  await editor.agent.request('session/close', {sessionId});

  const {messages} = await new Daemon(t, box).call('agent/messages', {sessionId});
  t.regex(messages[0].content[0].text, /keep names/);
  await t.throwsAsync(editor.prompt(sessionId, 'more'), {code: -32002});
});

test('a logged-out engine, a crash and a malformed request each get an error that names the cause', async t => {
  const editor = await openEditor(t, withFake(t));
  const {sessionId} = await editor.create();

  await t.throwsAsync(editor.prompt(sessionId, script({fail: 'Authentication required', code: -32000})), {
    code: -32000,
  });
  await t.throwsAsync(editor.prompt(sessionId, script({stderr: 'out of luck'}, {crash: 3})), {message: /out of luck/});
  // @ts-expect-error The prompt is left out on purpose.
  await t.throwsAsync(editor.agent.request('session/prompt', {sessionId}), {code: -32602, message: /prompt/});
});

test('an editor that quits while being asked leaves the run cancelled and the call not run', async t => {
  const box = withFake(t);
  const editor = await openEditor(t, box, () => new Promise(() => void editor.quit()));
  const {sessionId} = await editor.create();

  await Promise.allSettled([editor.prompt(sessionId, edit)]);

  t.is(await editor.quit(), 0);
  t.like(await new Daemon(t, box).call('agent/state', {sessionId}), {status: 'idle', lastRun: {status: 'cancelled'}});
  t.false(existsSync(join(box.cwd, 'a.txt')));
});

test('a question is withdrawn when another client answers it, and that answer stands', async t => {
  const box = withFake(t);
  const other = new Daemon(t, box);
  const editor = await openEditor(t, box, async (request, withdrawn) => {
    const {sessionId} = request;
    const {approvalId} = (await other.call('agent/state', {sessionId})).pendingApproval;
    const answered = other.call('agent/resolve_approval', {sessionId, approvalId, decision: 'allow_once'});
    await Promise.all([once(withdrawn, 'abort'), answered]);
    writeFileSync(join(box.cwd, 'withdrawn'), '');
    return choose('reject_once')(request, withdrawn);
  });
  const text = script({write: 'a.txt', text: 'new', ask: true}, {waitFor: 'withdrawn'});

  t.deepEqual(await editor.prompt((await editor.create()).sessionId, text), {stopReason: 'end_turn'});

  t.is(readFileSync(join(box.cwd, 'a.txt'), 'utf8'), 'new');
});

test('a session opens without waiting for versions or for a slow engine, whose models follow', async t => {
  const {command, args = []} = fakeEngine({models: ['acme/Small']});
  const slow = {
    protocol: 'acp',
    command: 'sh',
    args: ['-c', 'until [ -e go ]; do sleep 0.1; done; exec "$@"', 'sh', command, ...args],
  };
  const codex = {command: 'sh', args: ['-c', 'touch "$HOME/asked"']};
  const box = sandbox(t, {config: {defaultProfile: 'slow', engines: {slow, codex}}});
  const editor = await openEditor(t, box, undefined, []);

  const created = await editor.create();
  t.is(created.configOptions, undefined);
  writeFileSync(join(box.cwd, 'go'), '');

  t.like(await editor.optionsOf(created), [{id: 'profile'}, {id: 'model', currentValue: 'acme/small'}]);
  t.false(existsSync(join(box.root, 'asked')));
});
