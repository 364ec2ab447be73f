// A kernel client for tests, on the real binary.
import {randomUUID} from 'node:crypto';
import type {ExecutionContext} from 'ava';
import {execa} from 'execa';
import {bin, type Daemon, type Options, startDaemon} from '../support/daemon.js';

export const operator = {kind: 'operator', id: 'op'};
export const watcher = {actor: {kind: 'liveness_producer', id: 'watch'}};

export const envelopeOf = (payload: any, fields: object = {}) => ({
  command_id: randomUUID(),
  project_id: 'default',
  command_type: payload.type,
  schema_version: 1,
  issued_at: new Date().toISOString(),
  actor: operator,
  origin: {system: 'test'},
  idempotency_key: randomUUID(),
  payload,
  ...fields,
});

export class Kernel {
  constructor(public daemon: Daemon) {}

  /** The command's own event. */
  async apply(type: string, fields: object, envelope?: object): Promise<any> {
    return (await this.daemon.call('kernel/submit', envelopeOf({type, ...fields}, envelope))).events[0];
  }

  refusal(type: string, fields: object, envelope?: object) {
    return this.daemon.refusal('kernel/submit', envelopeOf({type, ...fields}, envelope));
  }

  /** The code of the refusal, or `applied`. */
  async outcome(type: string, fields: object, envelope?: object): Promise<string> {
    const {error} = await this.daemon.request('kernel/submit', envelopeOf({type, ...fields}, envelope));
    return error?.data.code ?? 'applied';
  }

  async get(projection: string, id: string): Promise<any> {
    return (await this.daemon.call('kernel/get_projection', {projection, id})).record[projection];
  }

  async list(projection: string, where?: object): Promise<any[]> {
    const {records} = await this.daemon.call('kernel/list_projection', {projection, where, limit: 65_536});
    return records.map((record: any) => record[projection]);
  }

  async ids(projection: string, where?: object): Promise<string[]> {
    return (await this.list(projection, where)).map(row => row.id);
  }

  async watermark(): Promise<string> {
    return (await this.daemon.call('kernel/watermark')).watermark;
  }

  async eventsAfter(cursor?: string): Promise<any[]> {
    const page = await this.daemon.call('kernel/read_events', {cursor, limit: 65_536});
    return page.cursor === page.watermark || !page.cursor
      ? page.events
      : [...page.events, ...(await this.eventsAfter(page.cursor))];
  }

  /** Takes a new aggregate through these states. */
  async move(kind: string, id: string, states: string[]): Promise<void> {
    for (const to of states) {
      const {version, state} = await this.get(kind, id);
      const flips = to === 'blocked' || (state === 'blocked' && to === 'running');
      const body = {[`${kind}_id`]: id, to, expected_version: version, receipt_id: flips ? randomUUID() : undefined};
      await this.apply(`transition_${kind}`, body, flips ? watcher : {});
    }
  }

  /** Makes an attempt, under a task of the same id. */
  async attempt(id: string, states: string[] = [], fields: object = {}): Promise<void> {
    await this.apply('create_task', {task_id: id});
    await this.apply('create_attempt', {attempt_id: id, task_id: id, engine: 'own', ...fields});
    await this.move('attempt', id, states);
  }

  grantStop(fields: object = {}, envelope?: object): Promise<any> {
    const grant = {authority_grant_id: randomUUID(), grantee: operator, action_class: 'stop', ...fields};
    return this.apply('grant_authority', grant, envelope);
  }

  cli(...args: string[]) {
    return execa(process.execPath, [bin, ...args], {env: this.daemon.box.env, extendEnv: false, stdin: 'ignore'});
  }
}

export const toRunning = ['leased', 'starting', 'running'];

export const startKernel = (t: ExecutionContext, options?: Options): Kernel => new Kernel(startDaemon(t, options));
