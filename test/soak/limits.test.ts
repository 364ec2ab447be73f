// Each stated limit, met exactly and then passed by one, under a small heap. test/rpc/limits.test.ts has the transport's.
import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {v7} from 'uuid';
import {range} from '../ledger/support.js';
import {type Daemon, startDaemon} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';
import {figure} from './support.js';

const KiB = 1024;
const MiB = 1024 * KiB;
const maxMs = 5000;

const start = (t: ExecutionContext) =>
  startDaemon(t, {config: {engines: {fake: fakeEngine({images: true})}}, nodeFlags: ['--max-old-space-size=256']});

const x = (length: number) => 'x'.repeat(length);
/** Text of so many bytes and far fewer characters. */
const wide = (bytes: number) => '界'.repeat(bytes / 3) + x(bytes % 3);
const nested = (depth: number): unknown => (depth === 0 ? 0 : [nested(depth - 1)]);
const padded = (bytes: number, wrap: (text: string) => object) => wrap(x(bytes - JSON.stringify(wrap('')).length));
const base64 = (bytes: number) => Buffer.alloc(bytes).toString('base64');

type Send = (size: number, daemon: Daemon) => Promise<any>;

const kernel =
  (type: string, params: (size: number) => object): Send =>
  (size, daemon) =>
    daemon.request(`kernel/${type}`, params(size));

const session =
  (params: (size: number) => object): Send =>
  (size, daemon) =>
    daemon.request('agent/create_session', {profileId: 'fake', ...params(size)});

const job =
  (params: (size: number) => object): Send =>
  (size, daemon) =>
    daemon.request('work/run', {prompt: 'a', profiles: ['fake'], ...params(size)});

/** In a new session, which is in mid-turn if it is given a script. */
const agent =
  (type: string, params: (size: number, daemon: Daemon) => object, text?: string): Send =>
  async (size, daemon) => {
    const target = await daemon.call('agent/create_session', {profileId: 'fake'});
    if (text) await daemon.call('agent/prompt', {...target, text});
    return daemon.request(`agent/${type}`, {...target, ...params(size, daemon)});
  };

const queue =
  (type: string): Send =>
  async (size, daemon) => {
    const target = await daemon.call('agent/create_session', {profileId: 'fake'});
    // The open call keeps a steer waiting.
    await daemon.call('agent/prompt', {...target, text: script({tool: 'slow', during: [{wait: 'cancel'}]})});
    await daemon.notified('agent/record', each => each.sessionId === target.sessionId && each.payload.toolName);
    const replies = await Promise.all(range(size).map(() => daemon.request(`agent/${type}`, {...target, text: 'a'})));
    return replies.at(-1);
  };

async function chunk(size: number, daemon: Daemon) {
  const {upload_id} = await daemon.call('kernel/blob_begin', {media_type: 'a/b', byte_size: `${size}`});
  return daemon.request('kernel/blob_chunk', {upload_id, sequence: 0, data_base64: base64(size)});
}

async function reason(size: number, daemon: Daemon) {
  const {sessionId} = await daemon.call('agent/create_session', {profileId: 'fake'});
  await daemon.call('agent/prompt', {sessionId, text: script({tool: 'a', ask: true})});
  const {payload} = await daemon.notified(
    'agent/record',
    each => each.sessionId === sessionId && each.payload.expiresAt,
  );
  const answer = {approvalId: payload.approvalId, decision: 'deny', reason: wide(size)};
  return daemon.request('agent/resolve_approval', {sessionId, ...answer});
}

function body(size: number) {
  const {type: _, ...fields}: any = padded(size, title => ({type: 'create_task', task_id: `t${size}`, title}));
  return fields;
}

function textFile(size: number, {cwd}: Daemon) {
  writeFileSync(join(cwd, 'large.txt'), x(size));
  return {attachments: [{path: 'large.txt'}]};
}

const message = (content: object[]) => ({message: {type: 'user', id: v7(), timestamp: new Date(), content}});
const blocks = (count: number) => message(range(count).map(() => ({type: 'text', text: 'a'})));
const image = (bytes: number) => ({attachments: [{name: 'a.png', mimeType: 'image/png', data: base64(bytes)}]});
const notes = (count: number) => range(count).map(() => ({name: 'a', mimeType: 'text/plain', data: 'YQ=='}));
const namespaces = (count: number) => Object.fromEntries(range(count).map(n => [`org.n${n}`, 1]));
const budget = (max_tokens: number) => ({attempt_id: v7(), task_id: 'task', engine: 'a', budget: {max_tokens}});
const gate = (command: string) => ({kind: 'a', command});
const waiting = script({wait: 'cancel'});

const limits: Record<string, [most: number, refusal: string, send: Send]> = {
  "bytes of a kernel command's body": [65_536, 'validation', kernel('create_task', body)],
  'characters of an id': [1024, 'validation', kernel('create_task', n => ({task_id: x(n)}))],
  'characters of an idempotency key': [
    1024,
    'validation',
    kernel('create_task', n => ({task_id: v7(), envelope: {idempotency_key: x(n)}})),
  ],
  'characters of a project id': [
    1024,
    'validation',
    kernel('create_task', n => ({task_id: v7(), envelope: {project_id: x(n)}})),
  ],
  'tokens in a budget': [2 ** 32 - 1, 'validation', kernel('create_attempt', budget)],
  "bytes of a blob's chunk": [MiB, 'validation', chunk],
  "bytes of a blob's media type": [
    65_535,
    'blob_integrity',
    kernel('blob_begin', n => ({media_type: wide(n), byte_size: '1'})),
  ],
  "bytes of a session's title": [256, 'invalid_command', session(n => ({title: wide(n)}))],
  'bytes of metadata': [16 * KiB, 'invalid_command', session(n => ({metadata: padded(n, text => ({'a.b': text}))}))],
  'levels of metadata': [8, 'invalid_command', session(n => ({metadata: {'a.b': nested(n)}}))],
  'namespaces of metadata': [16, 'invalid_command', session(n => ({metadata: namespaces(n)}))],
  "ms of an approval's timeout": [2 ** 31 - 1, 'invalid_command', session(n => ({approvalTimeoutMs: n}))],
  "bytes of a prompt's text": [MiB, 'invalid_command', agent('prompt', n => ({text: wide(n)}))],
  'blocks of a message': [256, 'invalid_command', agent('prompt', blocks)],
  attachments: [255, 'invalid_command', agent('prompt', n => ({text: 'a', attachments: notes(n)}))],
  'bytes of an image': [4.5 * MiB, 'invalid_request', agent('prompt', image)],
  'bytes of attached files': [16 * MiB, 'invalid_request', agent('prompt', textFile)],
  'bytes of a steer': [256 * KiB, 'invalid_command', agent('steer', n => ({text: wide(n)}), waiting)],
  "bytes of an approval's reason": [4 * KiB, 'invalid_command', reason],
  'queued follow-ups': [64, 'queue_full', queue('follow_up')],
  'queued steers': [64, 'queue_full', queue('steer')],
  "bytes of a job's prompt": [MiB, 'validation', job(n => ({prompt: wide(n)}))],
  "bytes of a gate's command": [64 * KiB, 'validation', job(n => ({gates: [gate(`#${x(n - 1)}`)]}))],
  'gates of a job': [64, 'validation', job(n => ({gates: range(n).map(() => gate(':'))}))],
  'rounds of a job': [1000, 'validation', job(n => ({rounds: n}))],
};

async function timed<T>(t: ExecutionContext, work: () => Promise<T>): Promise<[T, string]> {
  const began = performance.now();
  const result = await work();
  const ms = performance.now() - began;
  t.true(ms < maxMs, `${ms} ms`);
  return [result, `${figure(ms)} ms`];
}

/** What was accepted must also be carried out. */
async function checkCarriedOut(t: ExecutionContext, daemon: Daemon, {taskId, attemptId}: any) {
  if (taskId) t.like(await daemon.call('work/wait', {taskId}), {state: 'completed'});
  if (attemptId) t.like(await daemon.call('agent/wait'), {lastRun: {status: 'completed'}});
}

for (const [name, [most, refusal, send]] of Object.entries(limits)) {
  test(`${name}: ${figure(most)} are taken, and one more is refused`, async t => {
    const daemon = start(t);
    await daemon.call('kernel/create_task', {task_id: 'task'});

    const [below, takenIn] = await timed(t, () => send(most, daemon));
    t.is(below.error, undefined);
    await checkCarriedOut(t, daemon, below.result);
    const [above, refusedIn] = await timed(t, () => send(most + 1, daemon));

    t.log(`taken in ${takenIn}, refused in ${refusedIn}`);
    t.is(above.error?.data.code, refusal);
    t.deepEqual([await daemon.kill('SIGTERM'), daemon.stderr], [{code: 0, signal: null}, '']);
  });
}

test("an engine's line of 64 MiB is read, and one byte more fails only its run", async t => {
  const daemon = start(t);
  const run = async (longLine: number) => {
    const target = await daemon.call('agent/create_session', {profileId: 'fake'});
    await daemon.call('agent/prompt', {...target, text: script({longLine}, {say: 'after'})});
    return (await daemon.call('agent/wait', target)).lastRun;
  };

  const [above, refusedIn] = await timed(t, () => run(64 * MiB + 1));
  const [below, takenIn] = await timed(t, () => run(64 * MiB));

  t.log(`taken in ${takenIn}, refused in ${refusedIn}`);
  t.like(below, {status: 'completed', text: 'after'});
  t.regex(above.error.message, /frame limit of 64 MiB/);
});
