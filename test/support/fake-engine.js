// A scripted ACP engine: `node fake-engine.js [flags]`. test/support/fake.ts builds its config entry and its scripts.
//
// A script is `fake:` and a JSON array of steps, on one line of a prompt or a steer. The last script in the text is
// played, since a seeded transcript may come ahead of it. With no script the answer is "ok". fake.ts lists the steps
// (`Step`) and the flags (`Flags`), and fake-engine-steps.js plays them.
import {appendFileSync, closeSync, existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {parseArgs} from 'node:util';
import {play, resist} from './fake-engine-steps.js';
import {flush, listen, send, update, wire, write} from './fake-engine-wire.js';

const flags = JSON.parse(parseArgs({options: {flags: {type: 'string', default: '{}'}}, strict: false}).values.flags);
wire.bytewise = flags.bytewise;

/** What outlives the process when there is a `history` folder. */
const session = {id: '', context: [], dollars: 0};
const settings = {model: flags.models?.[0], effort: flags.efforts?.[0]};
let turn;

const refusal = (code, message) => ({code, message});
const fileOf = id => join(flags.history, `${id}.json`);
const newId = () => `fake-${process.pid}-${Date.now()}`;
const textOf = prompt => prompt.map(block => block.text ?? `[${block.type} ${block.mimeType}]`).join('\n');

function save() {
  if (!flags.history) return;
  mkdirSync(flags.history, {recursive: true});
  writeFileSync(fileOf(session.id), JSON.stringify(session));
}

function scriptOf(text) {
  for (let at = text.lastIndexOf('fake:['); at >= 0; at = at > 0 ? text.lastIndexOf('fake:[', at - 1) : -1) {
    const end = text.indexOf('\n', at);
    try {
      return JSON.parse(text.slice(at + 'fake:'.length, text.lastIndexOf(']', end < 0 ? text.length : end) + 1));
    } catch {
      // It is quoted inside another script or a transcript.
    }
  }
  return undefined;
}

function configOptions() {
  const option = (id, category, values = []) =>
    values.length === 0
      ? []
      : {
          id,
          name: id,
          category,
          type: 'select',
          currentValue: settings[id],
          options: values.map(value => ({value, name: value})),
        };
  return [option('model', 'model', flags.models), option('effort', 'thought_level', flags.efforts)].flat();
}

function open(id, {cwd, mcpServers, systemPrompt}) {
  if (flags.failOpen) throw flags.failOpen;
  wire.sessionId = session.id = id;
  Object.assign(settings, {cwd, mcpServers, instructions: systemPrompt?.content[0].text});
  save();
  if (flags.compact) {
    const command = {name: 'compact', description: 'Compact', input: flags.compact === 'bare' ? null : {hint: 'focus'}};
    setImmediate(() => update('available_commands_update', {availableCommands: [command]}));
  }
  return {sessionId: id, configOptions: configOptions()};
}

function restore(id) {
  if (flags.reopen === 'crash') process.exit(70);
  if (flags.reopen === 'refuse' || !existsSync(fileOf(id))) throw refusal(-32002, 'No such session');
  Object.assign(session, JSON.parse(readFileSync(fileOf(id), 'utf8')));
}

function reopen(params, replay) {
  restore(params.sessionId);
  wire.sessionId = session.id;
  for (const {role, text} of replay ? session.context : []) {
    update(`${role}_message_chunk`, {content: {type: 'text', text}});
  }
  return open(params.sessionId, params);
}

function compact(instruction) {
  const summary = `summary of ${session.context.length} messages${instruction && `: ${instruction}`}`;
  session.context = [{role: 'user', text: summary}];
  update('agent_message_chunk', {content: {type: 'text', text: summary}});
  return {stopReason: 'end_turn'};
}

async function answer(text) {
  const before = [...session.context];
  const heard = [text];
  turn = {
    session,
    settings,
    before,
    heard,
    said: [],
    result: {stopReason: 'end_turn'},
    ignoresCancel: flags.ignoreCancel,
  };
  // A steer adds to `heard` while it is being read.
  for (const prompt of heard) {
    Object.assign(turn, {prompt, steered: false});
    session.context.push({role: 'user', text: prompt});
    save();
    await play(scriptOf(prompt) ?? [{say: 'ok'}], turn);
    session.context.push({role: 'agent', text: turn.said.splice(0).join('')});
  }
  if (turn.cancelled) return {...turn.result, stopReason: 'cancelled'};
  if (flags.fork) {
    const anchor = {type: 'agent_message', messageId: 'last', position: 'after'};
    update('cursor_update', {cursorId: String(session.context.length), anchor, capabilities: {fork: {}}});
  }
  return turn.result;
}

const methods = {
  async initialize() {
    if (flags.hang) await new Promise(() => {});
    const offer = (name, offered) => offered && {[name]: {}};
    return {
      protocolVersion: 1,
      agentCapabilities: {
        loadSession: Boolean(flags.history),
        promptCapabilities: {image: Boolean(flags.images)},
        sessionCapabilities: {
          ...offer('resume', flags.history && flags.reopen !== 'load'),
          ...offer('fork', flags.fork),
          ...offer('systemPrompt', flags.instructions),
        },
      },
      _meta: {steering: {supported: Boolean(flags.steering)}},
    };
  },
  'session/new': params => open(newId(), params),
  'session/resume': params => reopen(params, false),
  'session/load': params => reopen(params, true),
  'session/fork'(params) {
    restore(params.sessionId);
    session.context.length = Number(params.cursorId ?? session.context.length);
    return open(newId(), params);
  },
  'session/set_config_option'({configId, value}) {
    settings[configId] = value;
    return {configOptions: configOptions()};
  },
  async 'session/prompt'({prompt}) {
    if (turn) throw refusal(-32600, 'A turn is already running');
    const text = textOf(prompt);
    try {
      return flags.compact && text.startsWith('/compact') ? compact(text.slice(9)) : await answer(text);
    } finally {
      turn = undefined;
      save();
    }
  },
  '_session/steering'({prompt}) {
    if (!turn) throw refusal(-32600, 'No turn to steer');
    turn.heard.push(textOf(prompt));
    turn.steered = true;
    turn.wake?.();
    return {outcome: 'injected'};
  },
  'session/cancel'() {
    if (!turn || turn.ignoresCancel) return;
    turn.cancelled = true;
    turn.wake?.();
  },
};

async function serve({id, method, params}) {
  try {
    if (!methods[method]) throw refusal(-32601, `Unknown method ${method}`);
    const result = await methods[method](params);
    if (id !== undefined) send({id, result});
    if (flags.closeStdin && method === 'session/new') {
      wire.deaf = true;
      closeSync(0);
    }
  } catch (error) {
    if (id !== undefined) send({id, error: error instanceof Error ? refusal(-32603, error.stack) : error});
  }
}

const record = entry => flags.log && appendFileSync(flags.log, `${JSON.stringify({pid: process.pid, ...entry})}\n`);

record({started: true});
if (flags.stubborn) resist();
if (flags.stderrBytes) await new Promise(resolve => process.stderr.write('e'.repeat(flags.stderrBytes), resolve));
if (flags.banner) write(`${flags.banner}\n`);
if (flags.exit !== undefined) await flush().then(() => process.exit(flags.exit));
listen(serve, record, flags.closeStdin);
