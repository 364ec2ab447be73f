import {existsSync, readdirSync, readFileSync} from 'node:fs';
import {type} from 'arktype';
import test from 'ava';
import {decodeAgentCommand} from '../../src/contract/agent/commands.js';
import {Cost, Timestamp} from '../../src/contract/agent/content.js';
import {AgentEvent} from '../../src/contract/agent/events.js';
import {agentMethods} from '../../src/contract/agent/methods.js';
import {AgentRecord} from '../../src/contract/agent/records.js';
import {decode} from '../../src/contract/schema.js';

const id = '019b7ced-c5a1-7320-bb81-729c9c805eae';
const timestamp = '2026-11-04T08:15:30.250Z';
const envelope = (type: string, payload: unknown, more = {}) => ({
  protocolVersion: '1.0',
  type,
  commandId: id,
  sessionId: id,
  timestamp,
  payload,
  ...more,
});

const expand = (_key: string, value: any) => (value?.$repeat === undefined ? value : value.$repeat.repeat(value.times));
const read = (path: string) => JSON.parse(readFileSync(path, 'utf8'), expand);

function outcome(raw: unknown) {
  try {
    decodeAgentCommand(raw);
    return 'valid';
  } catch (error: any) {
    return error.code;
  }
}

const published = '../shared/contract';
const withSamples = existsSync(published) ? test : test.skip;
const samples = (prefix: string) =>
  readdirSync(`${published}/tea-data`, {recursive: true, encoding: 'utf8'})
    .filter(file => file.includes(`/${prefix}-`))
    .map(file => read(`${published}/tea-data/${file}`));

withSamples('each published decode case gets its verdict (skipped where the cases are absent)', t => {
  for (const {name, envelope, valid, code} of read(`${published}/agent-cases.json`)) {
    t.is(outcome(envelope), valid ? 'valid' : code, name);
  }
});

withSamples("Tea's commands, events and records are all accepted (skipped where the samples are absent)", t => {
  for (const command of samples('command')) t.is(outcome(command), 'valid', command.type);
  for (const event of samples('event')) t.notThrows(() => decode(AgentEvent, event), event.type);
  for (const record of samples('record')) t.notThrows(() => decode(AgentRecord, record), record.type);
});

test('unknown fields are dropped at every level, and the request is left as it was sent', t => {
  const message = {type: 'user', id, timestamp, content: [{type: 'text', text: 'hi'}]};
  const padded = {...message, extra: 1, content: [{type: 'text', text: 'hi', extra: 1}]};
  const raw = envelope('prompt', {message: padded, extra: 1}, {extra: 1});
  const sent = structuredClone(raw);

  t.deepEqual<unknown, unknown>(decodeAgentCommand(raw), envelope('prompt', {message}));
  t.deepEqual(raw, sent);
});

test('the version is judged before the type, and the type before the rest', t => {
  t.is(outcome({protocolVersion: '2.0', type: 'nope'}), 'unsupported_protocol_version');
  t.is(outcome({protocolVersion: '1.65536', type: 'nope'}), 'invalid_command');
  t.is(outcome({protocolVersion: '1.7', type: 'constructor'}), 'unsupported_command');
  t.is(outcome(envelope('abort', [])), 'invalid_command');
  t.is(outcome(null), 'invalid_command');
});

test('null reads as absent in an envelope, except for metadata', t => {
  t.is(outcome(envelope('compact_session', {instruction: null})), 'valid');
  t.is(outcome(envelope('create_session', {profileId: 'a'}, {sessionId: null})), 'valid');
  t.is(outcome(envelope('create_session', {profileId: 'a', metadata: null}, {sessionId: null})), 'invalid_command');
});

test('a time must be on the calendar, and an amount in its one spelling', t => {
  const times = ['2024-02-29T00:00:00.000+02:00', '2026-02-29T00:00:00.000Z', '2026-13-01T00:00:00.000Z'];
  t.deepEqual(times.map(Timestamp().allows), [true, false, false]);
  const allowed = (amount: string) => Cost().allows({amount, currency: 'USD', unit: 'major_currency'});
  t.deepEqual(['0', '0.05', '10', '0.50', '01', '1.'].map(allowed), [true, true, true, false, false, false]);
});

test('an event is refused with an id that its type forbids, or without one that it needs', t => {
  const header = {protocolVersion: '1.0', eventId: id, sessionId: id, sequence: '1', timestamp, payload: {}};
  const refused = (ids: object) => AgentEvent()({...header, type: 'run_started', ...ids}) instanceof type.errors;
  t.deepEqual([{runId: id}, {}, {runId: id, turnId: id}].map(refused), [false, true, true]);
});

test('a short form takes null as absent, keeps it in metadata, and names a mistyped field', t => {
  const {params} = agentMethods['agent/create_session'];
  const metadata = {'org.example': {note: null}};
  t.deepEqual(decode(params, {title: null, budget: {max_tokens: null}, metadata}), {budget: {}, metadata});
  t.throws(() => decode(params, {aprovals: 'deny'}), {message: /aprovals/});
});

test('a prompt needs exactly one kind of input', t => {
  const {params} = agentMethods['agent/prompt'];
  const message = {type: 'user', id, timestamp, content: [{type: 'text', text: 'hi'}]};
  t.deepEqual(decode(params, {text: 'hi'}), {text: 'hi'});
  t.deepEqual<unknown, unknown>(decode(params, {message}), {message});
  t.throws(() => decode(params, {}), {message: /either a message, or text/});
  t.throws(() => decode(params, {message, text: 'hi'}), {message: /either a message, or text/});
  t.throws(() => decode(params, {text: 'hi', txet: 'hi'}), {message: /txet/});
});
