// The adapters for Claude Code, Codex and pi, fed their engines' messages with parts replaced by arbitrary JSON.
import test from 'ava';
import fc from 'fast-check';
import {Usage} from '../../src/contract/settings.js';
import type {Channel} from '../../src/engines/channel.js';
import {ClaudeTurn} from '../../src/engines/claude/events.js';
import {Spend, totalsOf} from '../../src/engines/claude/usage.js';
import {CodexTurn} from '../../src/engines/codex/events.js';
import {TokenReports} from '../../src/engines/codex/usage.js';
import {PiTurn} from '../../src/engines/pi/events.js';
import {fields} from '../../src/engines/read.js';
import {Turn} from '../../src/engines/turn.js';
import {RecordingHost} from '../support/engine-host.js';

type Reader = (message: any) => unknown;

const claude = (turn: Turn): Reader => {
  const reader = new ClaudeTurn(turn, new Spend(totalsOf({})), {home: '/home/me', modelId: 'm'});
  reader.unanswered.add('ours');
  return message => (message.type ? reader.message(message) : reader.hook(message));
};

const codex = (turn: Turn): Reader => {
  const reader = new CodexTurn(turn, 'ours', false);
  const reports = new TokenReports();
  return ({method, ...params}) => {
    const usage = params.tokenUsage && reports.read(params, 'm');
    if (usage) turn.emit(usage);
    return method ? reader.notification(method, params) : reader.hook(params);
  };
};

const pi = (turn: Turn): Reader => {
  const choice = {model: {provider: 'p', modelId: 'm'}, level: 'low', modelId: 'm', contextWindow: 9, images: true};
  const reader = new PiTurn(turn, choice, '/home/me');
  return message => (message.type ? reader.event(message) : reader.approve(message));
};

const threadId = 'ours';
const tokens = {inputTokens: 9, cachedInputTokens: 4, outputTokens: 2};
const command = {type: 'commandExecution', id: 'a', command: 'ls', cwd: '/', status: 'failed', aggregatedOutput: 'x'};
const patch = {type: 'fileChange', id: 'b', changes: [{path: 'p', kind: {type: 'update', move_path: 'q'}, diff: 'd'}]};
const reply = (block: object) => ({type: 'assistant', message: {id: 'm', content: [block], usage: {input_tokens: 3}}});

const engines = {
  claude: {
    reader: claude,
    samples: [
      {type: 'stream_event', event: {type: 'message_start', message: {id: 'm', usage: {input_tokens: 3}}}},
      {type: 'stream_event', event: {type: 'content_block_delta', delta: {text: 'a', thinking: 'b'}}},
      {type: 'stream_event', event: {type: 'message_delta', delta: {}, usage: {output_tokens: 2}}},
      reply({type: 'tool_use', id: 'a', name: 'Edit', input: {file_path: '~/p', old_string: 'x', new_string: 'y'}}),
      reply({type: 'tool_use', id: 'b', name: 'TodoWrite', input: {todos: [{content: 'c', status: 'pending'}]}}),
      {tool_use_id: 'a', tool_name: 'Bash', tool_input: {command: 'ls'}},
      {type: 'user', message: {content: [{type: 'tool_result', tool_use_id: 'a', content: [{text: 'x'}]}]}},
      {type: 'system', subtype: 'api_retry', attempt: 2, error: 'authentication_failed', error_status: 401},
      {type: 'result', is_error: true, errors: ['e'], total_cost_usd: 1, modelUsage: {m: tokens}},
    ],
  },
  codex: {
    reader: codex,
    samples: [
      ...[command, patch].flatMap(item => ['item/started', 'item/completed'].map(method => ({method, threadId, item}))),
      {tool_use_id: 'a', tool_name: 'Bash', tool_input: {command: 'ls'}, cwd: '/'},
      {method: 'item/commandExecution/outputDelta', itemId: 'a', delta: 'x'},
      {method: 'item/agentMessage/delta', threadId, delta: 'x'},
      {method: 'turn/plan/updated', threadId, plan: [{step: 's', status: 'inProgress'}]},
      {method: 'thread/tokenUsage/updated', threadId, tokenUsage: {total: tokens, last: tokens}},
      {method: 'error', threadId, willRetry: true, error: {message: '1/5', codexErrorInfo: {a: {httpStatusCode: 500}}}},
      {method: 'turn/completed', threadId, turn: {id: 't', status: 'failed', error: {message: 'e'}}},
    ],
  },
  pi: {
    reader: pi,
    samples: [
      {type: 'message_update', assistantMessageEvent: {type: 'text_delta', delta: 'a'}},
      {type: 'message_end', message: {role: 'assistant', usage: {input: 3, totalTokens: 5, cost: {total: 1}}}},
      {type: 'tool_execution_start', toolCallId: 'a', toolName: 'edit', args: {path: 'file://x/y', edits: [{}]}},
      {toolCallId: 'a', toolName: 'bash', args: {command: 'ls'}},
      {type: 'tool_execution_update', toolCallId: 'a', partialResult: {content: [{text: 'x'}]}},
      {type: 'tool_execution_end', toolCallId: 'a', result: {content: [{type: 'image', data: 'x', mimeType: 'y'}]}},
      {type: 'auto_retry_start', attempt: 1, maxAttempts: 3, delayMs: 2},
    ],
  },
};

const junk = fc.oneof(fc.jsonValue({maxDepth: 2}), fc.constant({toString: 1}));

function damaged(value: unknown): fc.Arbitrary<unknown> {
  let same: fc.Arbitrary<unknown> = fc.constant(value);
  if (Array.isArray(value)) same = fc.tuple(...value.map(damaged));
  else if (typeof value === 'object') {
    same = fc.record(Object.fromEntries(Object.entries(value!).map(([key, item]) => [key, damaged(item)])));
  }
  return fc.oneof({weight: 9, arbitrary: same}, {weight: 1, arbitrary: junk});
}

function newTurn() {
  const host = new RecordingHost();
  return {host, turn: new Turn({sample() {}} as Channel, host, async () => {})};
}

for (const [id, {reader, samples}] of Object.entries(engines)) {
  test(`${id}: whatever it sends, events are well formed and each call is asked about and closed at most once`, async t => {
    const messages = fc.array(fc.oneof(...samples.map(damaged)), {minLength: 10, maxLength: 30});
    const property = fc.asyncProperty(messages, async sent => {
      const {host, turn} = newTurn();
      const read = reader(turn);
      for (const message of sent) await read(fields(message));

      const open = new Set<string>();
      for (const event of host.events) {
        if (event.type === 'usage') Usage().assert(JSON.parse(JSON.stringify(event.usage)));
        if ('text' in event && typeof event.text !== 'string') return false;
        if (event.type === 'tool_call') open.add(event.call.id);
        if (event.type === 'tool_result' && !open.delete(event.id)) return false;
      }
      return new Set(host.asked.map(call => call.id)).size === host.asked.length;
    });

    await t.notThrowsAsync(fc.assert(property, {seed: 4, numRuns: 300}));
  });
}

test('a path that starts with ~ is not taken for one inside the workspace', async t => {
  const calls = [
    [claude, {tool_use_id: 'a', tool_name: 'Write', tool_input: {file_path: '~/.profile'}}],
    [pi, {toolCallId: 'a', toolName: 'read', args: {path: '~/.profile'}}],
    [pi, {toolCallId: 'a', toolName: 'read', args: {path: 'file:///home/me/.profile'}}],
  ] as const;

  for (const [reader, call] of calls) {
    const {host, turn} = newTurn();
    await reader(turn)(call);
    t.deepEqual(host.asked[0]?.locations, ['/home/me/.profile']);
  }
});

test('an approval that comes after an interrupt is a denial', async t => {
  const {host, turn} = newTurn();
  host.answer = () => {
    turn.interrupt();
    return true;
  };

  t.false(await pi(turn)({toolCallId: 'a', toolName: 'bash', args: {command: 'ls'}}));
});
