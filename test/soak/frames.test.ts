// Damaged requests, through the real binary.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {pipeline} from 'node:stream/promises';
import test from 'ava';
import fc from 'fast-check';
import {envelopeOf} from '../kernel/kernel.js';
import {randomStep} from '../kernel/random-commands.js';
import {bin, sandbox} from '../support/daemon.js';
import {damaged} from '../support/fuzz.js';
import {piped, request} from '../support/piped.js';
import {Random} from '../support/random.js';
import {figure, scaled, seed, verified} from './support.js';

/** Requests of every family. */
function samplesFor(sessionId: string): object[] {
  const id = '01900000-0000-7000-8000-000000000001';
  const message = {type: 'user', id, timestamp: '2030-01-01T00:00:00.000Z', content: [{type: 'text', text: 'a'}]};
  const inSession = {
    prompt: {text: 'a', attachments: [{name: 'a', mimeType: 'text/plain', data: 'YQ=='}]},
    follow_up: {message},
    steer: {text: 'a', commandId: id},
    abort: {runId: id},
    resolve_approval: {approvalId: id, decision: {type: 'deny'}, reason: 'a'},
    set_model: {model: {providerId: 'a', modelId: 'b'}},
    fork_session: {fromMessageId: id, branchId: id},
    rename: {title: 'a'},
    submit: {protocolVersion: '1.0', type: 'prompt', commandId: id, timestamp: message.timestamp, payload: {message}},
    messages: {cursor: '0', limit: 2},
    records: {afterSequence: '0', limit: 2},
    state: {},
  };
  const calls = [
    ...Object.entries(inSession).map(([name, params]) => [`agent/${name}`, {sessionId, ...params}]),
    ['agent/create_session', {profileId: 'absent', budget: {max_tokens: 1}, metadata: {'a.b': {c: 1}}}],
    ['agent/sessions', {status: 'waiting', cursor: 'a', limit: 1}],
    ['work/run', {prompt: 'a', profiles: ['unknown'], gates: [{kind: 'a', command: ':', timeoutMs: 1}], rounds: 1}],
    ['work/list', {state: 'working', since: message.timestamp, cursor: 'a', limit: 1}],
    ['kernel/blob_begin', {media_type: 'a/b', byte_size: '1'}],
    ['kernel/blob_read', {address: `sha256:${'0'.repeat(64)}`, offset: '0', length: '1'}],
    ['kernel/get_projection', {projection: 'task', id: '1'}],
    ['kernel/list_projection', {projection: 'attempt', where: {state: 'queued'}, cursor: '1', limit: 1}],
    ['$/cancelRequest', {id: 0}],
    ...fc.sample(randomStep, {seed, numRuns: 60}).flatMap(step => {
      if (typeof step === 'number') return [];
      const {type, ...body}: any = {...step.body, ...('expected_version' in step.body && {expected_version: 1})};
      const fixed = {command_id: type, idempotency_key: type, issued_at: message.timestamp};
      return [type.length % 3 ? [`kernel/${type}`, body] : ['kernel/submit', envelopeOf({type, ...body}, fixed)]];
    }),
  ];
  const requests = calls.map(([method, params]) => ({jsonrpc: '2.0', id: 1, method, params}));
  return [...requests, requests.slice(0, 3)];
}

const splinters = [
  '\n',
  '\r\n',
  '\0',
  '"',
  '\\',
  '{',
  ']',
  ',',
  '\ufeff',
  '\u2028',
  '\\ud800',
  'Content-Length: 3\r\n\r\n',
];

function mangle(bytes: Buffer, random: Random): Buffer {
  const at = random.below(bytes.length);
  const inserted = random.pick([Buffer.of(), Buffer.of(random.below(256)), Buffer.from(random.pick(splinters))]);
  return Buffer.concat([bytes.subarray(0, at), inserted, bytes.subarray(at + random.pick([0, 1, 1, 9, 9999]))]);
}

const withHeader = (body: Buffer, length = body.length) =>
  Buffer.concat([Buffer.from(`Content-Length: ${length}\r\n\r\n`), body]);

/** Reads stdout strictly, and shares no code with what wrote it. Returns each message's text and the rest. */
const framings = {
  lines: {
    frame: (body: Buffer) => Buffer.concat([body, Buffer.from('\n')]),
    cut(bytes: Buffer) {
      const end = bytes.indexOf('\n');
      return end < 0 ? undefined : [bytes.subarray(0, end), bytes.subarray(end + 1)];
    },
  },
  headers: {
    frame: (body: Buffer, random?: Random) =>
      withHeader(body, random?.chance(0.02) ? random.below(body.length + 40) : body.length),
    cut(bytes: Buffer) {
      const start = bytes.indexOf('\r\n\r\n') + 4;
      if (start < 4) return undefined;
      const end = start + Number(/^Content-Length: (\d+)\r\n\r\n$/.exec(bytes.toString('latin1', 0, start))![1]);
      return end > bytes.length ? undefined : [bytes.subarray(start, end), bytes.subarray(end)];
    },
  },
};

const framesPerProbe = 500;

for (const [name, {frame, cut}] of Object.entries(framings)) {
  test(`${name}: 500,000 damaged frames bring no crash, no hang, and nothing but JSON-RPC on stdout`, async t => {
    // With no PATH and an engine that does not exist, no request can start a program.
    const box = sandbox(t, {env: {PATH: ''}, config: {engines: {absent: {protocol: 'acp', command: 'absent'}}}});
    const [{result}] = (await piped(t, request(1, 'agent/create_session', {profileId: 'absent'}), [], box)).replies;
    const probes = Math.ceil(scaled(500_000) / framesPerProbe);
    const random = new Random(`${seed} ${name}`);
    const requests = damaged(samplesFor(result.sessionId));
    const probe = (n: number) => frame(Buffer.from(request(`probe ${n}`, 'kernel/health')));
    function* input() {
      yield probe(-1);
      for (let n = 0; n < probes; n++) {
        const bodies = fc.sample(requests, {seed: random.below(2 ** 31), numRuns: framesPerProbe, unbiased: true});
        const frames = bodies.map(json => Buffer.from(json)).map(b => (random.chance(0.25) ? mangle(b, random) : b));
        // The blank lines use up whatever a wrong length still waits for.
        yield Buffer.concat([...frames.map(body => frame(body, random)), Buffer.alloc(64, '\n'), probe(n)]);
      }
    }
    const child = spawn(process.execPath, ['--max-old-space-size=256', bin, 'serve'], {cwd: box.cwd, env: box.env});
    t.teardown(() => void child.kill('SIGKILL'));
    const ended = Promise.all([once(child, 'close'), child.stderr.toArray(), pipeline(input(), child.stdin)]);

    const tally: Record<string, number> = {};
    const faults = new Set<string>();
    const utf8 = new TextDecoder('utf-8', {fatal: true, ignoreBOM: true});
    let rest: Buffer = Buffer.of();
    for await (const chunk of child.stdout) {
      rest = Buffer.concat([rest, chunk]);
      for (let next = cut(rest); next; next = cut(rest)) {
        rest = next[1];
        for (const {jsonrpc, id, method, error} of [JSON.parse(utf8.decode(next[0]))].flat()) {
          const kind = `${id}`.startsWith('probe') ? 'probe' : method ? 'notification' : (error?.data.code ?? 'result');
          tally[kind] = (tally[kind] ?? 0) + 1;
          if (jsonrpc !== '2.0' || kind === 'internal' || kind === 'storage') faults.add(error?.message);
        }
      }
    }

    const [exit, stderr] = await ended;
    const replies = Object.entries(tally).sort(([, a], [, b]) => b - a);
    t.log(
      `${figure(probes * framesPerProbe)} frames: ${replies.map(([kind, n]) => `${figure(n)} ${kind}`).join(', ')}`,
    );
    t.deepEqual([exit, rest.length, tally.probe, [...faults]], [[0, null], 0, probes + 1, []]);
    t.is(/.*\n\s+at .*/.exec(Buffer.concat(stderr).toString())?.[0], undefined);
    await verified(t, box);
  });
}
