// Sessions on the scripted engine, through the real binary. When a test ends, all of its sessions are replayed.
import {readdirSync, readFileSync, statSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {isDeepStrictEqual} from 'node:util';
import type {ExecutionContext} from 'ava';
import {v7} from 'uuid';
import {Daemon, type Options, type Sandbox, sandbox} from './daemon.js';
import {type Flags, fakeEngine, logOf, type Step, script} from './fake.js';
import {eventually} from './processes.js';
import {checkEvents, checkRecords} from './replay.js';

export const newId = () => v7();
const now = () => new Date().toISOString();

export const textOf = (message: any): string =>
  message.content.map((block: any) => (block.type === 'text' ? block.text : '')).join('');

export const userMessage = (text: string, id = newId()) => ({
  type: 'user',
  id,
  timestamp: now(),
  content: [{type: 'text', text}],
});

/** The params of `agent/submit`. */
export const envelope = (type: string, sessionId: string | undefined, payload: object = {}) => ({
  protocolVersion: '1.0',
  type,
  commandId: newId(),
  sessionId,
  timestamp: now(),
  payload,
});

/** Steps that stay in the turn until the test calls `release`, or the turn is cancelled. */
export const held: Step[] = [{think: 'held'}, {waitFor: 'release'}];

export async function rowOf(daemon: Daemon, projection: string, id: string) {
  return (await daemon.call('kernel/get_projection', {projection, id})).record[projection];
}

export async function rowsOf(daemon: Daemon, projection: string, where: object = {}): Promise<any[]> {
  const {records} = await daemon.call('kernel/list_projection', {projection, where});
  return records.map((record: any) => record[projection]);
}

export async function loggedFor(daemon: Daemon, aggregate_type: string, aggregate_id: string) {
  const events: any[] = [];
  for (let cursor = '0'; cursor !== undefined; ) {
    const page = await daemon.call('kernel/read_events', {aggregate_type, aggregate_id, cursor, limit: 4096});
    events.push(...page.events);
    cursor = page.cursor;
  }
  return events;
}

/** The states that an attempt, a message or a command has moved to, in order. */
export async function pathOf(daemon: Daemon, kind: string, id: string): Promise<string[]> {
  return (await loggedFor(daemon, kind, id)).flatMap(event => event.payload.to ?? []);
}

/** A kernel command on an attempt, at its current version. */
export async function amendAttempt(daemon: Daemon, command: string, attempt_id: string, fields: object) {
  for (;;) {
    const {version} = await rowOf(daemon, 'attempt', attempt_id);
    const reply = await daemon.request(`kernel/${command}`, {attempt_id, expected_version: version, ...fields});
    if (reply.error?.data.code !== 'stale_version') return reply.error?.data.code ?? 'applied';
  }
}

export async function blobText(daemon: Daemon, address: string) {
  const {data_base64} = await daemon.call('kernel/blob_read', {address, offset: '0', length: '1048576'});
  return Buffer.from(data_base64, 'base64').toString();
}

/** One session, as one connection sees it. */
export class Session {
  constructor(
    readonly daemon: Daemon,
    readonly id: string,
  ) {}

  via(daemon: Daemon) {
    return new Session(daemon, this.id);
  }

  call(method: string, params: object = {}) {
    return this.daemon.call(`agent/${method}`, {sessionId: this.id, ...params});
  }

  refusal(method: string, params: object = {}) {
    return this.daemon.refusal(`agent/${method}`, {sessionId: this.id, ...params});
  }

  /** The code of the refusal. */
  async refused(method: string, params: object = {}): Promise<string> {
    return (await this.refusal(method, params)).code;
  }

  state() {
    return this.call('state');
  }

  prompt(...steps: Step[]) {
    return this.call('prompt', {text: script(...steps)});
  }

  /** The last run, once the session is idle. */
  async ended() {
    return (await this.call('wait')).lastRun;
  }

  /** Prompts with a text or with steps, and gives the run's result. */
  async run(...input: [string] | Step[]) {
    await this.call('prompt', {text: typeof input[0] === 'string' ? input[0] : script(...(input as Step[]))});
    return this.ended();
  }

  /** What the engine says that it holds. */
  async echo(what: 'context' | 'settings' | 'pid') {
    return JSON.parse((await this.run({echo: what})).text);
  }

  /** Prompts, and returns once the engine has played `before` and is held. `after` is played on `release`. */
  async hold(before: Step[] = [], after: Step[] = []) {
    const started = await this.prompt(...before, ...held, ...after);
    await this.isHeld(started.runId);
    return started;
  }

  isHeld(runId: string) {
    return this.event('message_delta', event => event.runId === runId && event.payload.delta.text.endsWith('held'));
  }

  release() {
    writeFileSync(join(this.daemon.cwd, 'release'), '');
  }

  /** The first such event, past or future. */
  event(type: string, matches: (event: any) => unknown = () => true) {
    return this.daemon.notified(
      'agent/event',
      each => each.sessionId === this.id && each.type === type && matches(each),
    );
  }

  events(type?: string) {
    return this.#received('agent/event').filter(event => (type ?? event.type) === event.type);
  }

  get notifiedRecords() {
    return this.#received('agent/record');
  }

  /** The payload of a run's nth `approval_requested`. */
  async asked(runId: string, nth = 0) {
    let seen = 0;
    return (await this.event('approval_requested', event => event.runId === runId && seen++ === nth)).payload;
  }

  /** Prompts, and returns once an approval is pending. */
  async untilAsked(...steps: Step[]) {
    const started = await this.prompt(...steps);
    return {...started, ...(await this.asked(started.runId))};
  }

  answer(approvalId: string, type: string, reason?: string) {
    return this.call('resolve_approval', {approvalId, decision: {type}, reason});
  }

  async *everyRecord() {
    for (let page: any; page?.hasMore !== false; ) {
      page = await this.call('records', {afterSequence: page?.records.at(-1).sequence, limit: 4096});
      yield* page.records;
    }
  }

  async records(type?: string) {
    const records: any[] = [];
    for await (const record of this.everyRecord()) if ((type ?? record.type) === record.type) records.push(record);
    return records;
  }

  async messages(): Promise<any[]> {
    return (await this.call('messages')).messages;
  }

  /** The texts of the active branch's messages of one role, or of all. Those without text are left out. */
  async texts(role?: string) {
    const messages = (await this.messages()).filter(message => (role ?? message.type) === message.type);
    return messages.map(textOf).filter(Boolean);
  }

  #received(method: string) {
    return this.daemon.received(method).filter(each => each.sessionId === this.id);
  }
}

export interface Setup extends Omit<Options, 'config'> {
  /** Of the engine `fake`, which is the default profile. `resumes` gives it a history folder. */
  fake?: Omit<Flags, 'history' | 'log'> & {resumes?: boolean};
  /** More fields of that engine's entry. */
  entry?: object;
  config?: {engines?: object; [field: string]: unknown};
  /** Params of `create_session`. */
  settings?: object;
  /** False for a session too large to be held in memory, which the test replays itself. */
  audited?: boolean;
}

const isRunning = ({child}: Daemon) => child.exitCode === null && child.signalCode === null && child.stdin.writable;

/** A store, and every daemon that a test has started on it. */
export class Rig {
  readonly box: Sandbox;
  readonly #daemons: Daemon[] = [];

  constructor(
    private readonly t: ExecutionContext,
    private readonly setup: Setup = {},
  ) {
    this.box = sandbox(t, setup);
    this.configure(setup);
    t.teardown(() => this.#audit());
  }

  /** Writes the config that later daemons get. */
  configure({fake = {}, entry, config}: Setup) {
    const history = fake.resumes ? join(this.box.root, 'history') : undefined;
    const engines = {fake: {...fakeEngine({...fake, history, log: this.#log}), ...entry}, ...config?.engines};
    writeFileSync(this.box.config, JSON.stringify({defaultProfile: 'fake', ...config, engines}));
  }

  /** The newest daemon that is still serving, or else a new one. */
  get daemon() {
    return this.#daemons.findLast(isRunning) ?? this.another();
  }

  another(options: Options = {}) {
    this.#daemons.push(new Daemon(this.t, this.box, {...this.setup, ...options}));
    return this.#daemons.at(-1)!;
  }

  /** Ends the session's daemon, by EOF unless a signal is given, and gives the session as a new one sees it. */
  async restart(session: Session, signal?: NodeJS.Signals) {
    await (signal ? session.daemon.kill(signal) : session.daemon.end());
    return session.via(this.another());
  }

  async session(params = this.setup.settings, daemon = this.daemon) {
    return new Session(daemon, (await daemon.call('agent/create_session', params)).sessionId);
  }

  /** A path in the workspace. */
  path(name: string) {
    return join(this.box.cwd, name);
  }

  /** The pid of each process that `fake` has had. */
  get pids(): number[] {
    return logOf(this.#log).flatMap(entry => (entry.started ? entry.pid : []));
  }

  /** The messages that `fake` has received: those of one method, or with none given, the replies. */
  heard(method?: string) {
    return logOf(this.#log).filter(entry => !entry.started && entry.method === method);
  }

  /** The text of each prompt that `fake` has received. */
  get prompts() {
    return this.heard('session/prompt').map(({params}) => textOf({content: params.prompt}));
  }

  get storeFiles() {
    const paths = readdirSync(this.box.store, {recursive: true, encoding: 'utf8'}).map(each =>
      join(this.box.store, each),
    );
    return paths.filter(path => statSync(path).isFile());
  }

  /** The files of the store that hold the text. */
  filesWith(text: string) {
    return this.storeFiles.filter(path => readFileSync(path).includes(text));
  }

  get #log() {
    return join(this.box.root, 'engine.log');
  }

  async #audit() {
    if (!this.t.passed || this.setup.audited === false) return;
    const {sessions} = await this.daemon.call('agent/sessions', {limit: 1000});
    for (const {sessionId, status} of sessions) {
      const session = new Session(this.daemon, sessionId);
      if (status !== 'idle') await this.daemon.request('agent/abort', {sessionId});
      await session.ended();
      await audit(session, this.#daemons);
    }
  }
}

function requireSame(actual: unknown, expected: unknown, rule: string) {
  if (isDeepStrictEqual(actual, expected)) return;
  throw new Error(`${rule}: ${JSON.stringify({actual, expected}).slice(0, 2000)}`);
}

/** Checks an idle session's records, its runs in the log, and what each daemon's client was told of it. */
async function audit(session: Session, daemons: Daemon[]) {
  const records = await session.records();
  checkRecords(records);
  const facts = await loggedFor(session.daemon, 'session', session.id);
  const runsOf = (type: string) => facts.filter(fact => fact.event_type === type).map(fact => fact.payload.runId);
  requireSame(runsOf('run_finished'), runsOf('run_started'), 'each run finishes once');
  for (const daemon of daemons) {
    const view = session.via(daemon);
    checkEvents(view.events(), {idle: false});
    for (const record of view.notifiedRecords) {
      requireSame(record.recordId, records[Number(record.sequence)]?.recordId, 'a record is sent as it is stored');
    }
  }
}

/** A new store, with one daemon and one session. */
export async function begin(t: ExecutionContext, setup: Setup = {}) {
  const rig = new Rig(t, setup);
  const session = await rig.session();
  return {rig, session, daemon: session.daemon};
}

/** Waits for a row to reach a state that no event of the session announces. */
export const reaches = (daemon: Daemon, kind: string, id: string, state: string) =>
  eventually(async () => {
    const row = await rowOf(daemon, kind, id);
    return row.state === state && row;
  });
