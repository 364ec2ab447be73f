import test from 'ava';
import type {Method, Notification} from '../../src/contract/method.js';
import {methods, notifications} from '../../src/contract/methods.js';
import {decode} from '../../src/contract/schema.js';
import {startDaemon} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';

const config = {defaultProfile: 'fake', engines: {fake: fakeEngine({models: ['acme/Large'], efforts: ['low']})}};

/** What an engine may say but the contract may not carry as it is. */
const unruly = script(
  {think: 'hm'},
  {deltas: 3000, text: '語'.repeat(200)},
  {say: 'nul \0 and a lone \ud800'},
  {tool: 'Mcp__Some Tool!', input: {big: 'x'.repeat(300_000)}, locations: ['a\nb'], progress: 3, output: '', ask: true},
  {tool: '', error: 'e'.repeat(5000)},
  {write: 'big.txt', text: 'line\n'.repeat(10_000), ask: true},
  {plan: [{content: 'look', status: 'pending'}]},
  {cost: 0.1 + 0.2, used: 1, size: 2},
  {usage: {inputTokens: 1, outputTokens: 2}},
);

test('every reply and notification of a session fits its published schema, whatever the engine says', async t => {
  const daemon = startDaemon(t, {config});
  const call = async (name: string, params?: object) => {
    const result = await daemon.call(name, params);
    t.notThrows(() => decode((methods as Record<string, Method>)[name].result, result), name);
    return result;
  };

  await call('agent/create_session', {approvals: 'allow'});
  await call('agent/sessions', {watch: true});
  await call('agent/set_model', {model: (await call('agent/models')).models[0].model});
  await call('agent/set_reasoning_effort', {reasoningEffort: 'max'});
  await call('agent/prompt', {text: unruly});
  await call('agent/wait');
  const {messages} = await call('agent/messages');
  await call('agent/compact_session');
  await call('agent/fork_session', {fromMessageId: messages.at(-1).id});
  await call('agent/prompt', {text: script({tool: 'doomed', during: [{crash: 1}]})});
  await call('agent/wait');
  await call('agent/prompt', {text: script({wait: 'cancel'})});
  await call('agent/follow_up', {text: 'later'});
  await call('agent/subscribe');
  await call('agent/abort');
  for (const query of ['agent/wait', 'agent/records', 'agent/tree']) await call(query);
  const asking = await call('agent/create_session');
  await call('agent/prompt', {...asking, text: unruly});
  await daemon.notified('agent/event', ({type}) => type === 'approval_requested');
  await call('agent/state', asking);
  await daemon.end();

  for (const {method, params} of daemon.notifications) {
    t.notThrows(() => decode((notifications as Record<string, Notification>)[method].params, params), params.type);
  }
});
