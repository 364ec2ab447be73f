// A daemon with one session on a real engine, and the mock model behind it.
import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {type Daemon, startDaemon} from '../support/daemon.js';
import {gate, MockModel, type Step} from '../support/mock-model.js';
import {eventually} from '../support/processes.js';
import {scratch} from '../support/scratch.js';
import {type EngineId, engineEntry, engineIds} from './engines.js';

/** One test per engine. They run one at a time, since an engine takes up to 550 MB. */
export function onEngines<Id extends EngineId>(
  title: string,
  body: (t: ExecutionContext, id: Id) => Promise<void>,
  ids: readonly Id[] = engineIds as readonly EngineId[] as Id[],
) {
  for (const id of ids) test.serial(`${id}: ${title}`, t => body(t, id));
}

/** A mock model that ends with the test, and the config entry of an engine that talks to it. */
export async function mocked(t: ExecutionContext, id: EngineId) {
  const model = await MockModel.start();
  t.teardown(() => model.close());
  const home = scratch();
  return {model, home, entry: engineEntry(id, home, model.url)};
}

/** A command that says when it has begun, and then runs until it is stopped. */
export const longCommand = 'echo $$ > begun; sleep 600';

/** Waits until a command has written its pid to `begun`, and returns that. */
export function longCommandIn(folder: string) {
  const file = join(folder, 'begun');
  return eventually(() => (existsSync(file) ? Number(readFileSync(file, 'utf8')) : 0), 60_000);
}

export class Rig {
  sessionId = '';

  constructor(
    public daemon: Daemon,
    readonly model: MockModel,
  ) {}

  /** `settings` are the session's, `profiles` the config's, and `entry` is laid over the engine's entry. */
  static async start(t: ExecutionContext, id: EngineId, {settings = {}, profiles = {}, entry: more = {}} = {}) {
    const {model, entry} = await mocked(t, id);
    const rig = new Rig(startDaemon(t, {config: {engines: {[id]: {...entry, ...more}}, profiles}}), model);
    // A daemon that is killed leaves its engine to the reaper, which would race the removal of the engine's home.
    t.teardown(() => rig.daemon.kill('SIGTERM'));
    await rig.create({profileId: id, ...settings});
    return rig;
  }

  /** The latest request that carried the conversation on. */
  get heard() {
    return this.model.turns.at(-1)!;
  }

  async create(params: object) {
    ({sessionId: this.sessionId} = await this.daemon.call('agent/create_session', params));
  }

  call(method: string, params: object = {}) {
    return this.daemon.call(`agent/${method}`, {sessionId: this.sessionId, ...params});
  }

  /** Prompts with the keyword, which the model answers with the steps. */
  prompt(keyword: string, ...steps: Step[]) {
    return this.call('prompt', {text: this.model.on(keyword, ...steps)});
  }

  async lastRun() {
    return (await this.call('wait')).lastRun;
  }

  /** A whole run, which must complete. */
  async ask(keyword: string, ...steps: Step[]) {
    await this.prompt(keyword, ...steps);
    const run = await this.lastRun();
    if (run.status !== 'completed') throw new Error(`The run did not complete: ${JSON.stringify(run)}`);
    return run;
  }

  /** Starts a run whose reply has begun to reach the client, and stays open until `release`. */
  async held(keyword: string) {
    const {hold, release} = gate();
    const {runId} = await this.prompt(keyword, {say: 'Working on it. ', hold});
    await this.event('message_delta', runId);
    return {runId, release};
  }

  /** The first event of this type in the run. Rejects if the run ends without one. */
  async event(type: string, runId: string) {
    const matches = (event: any) => event.runId === runId && [type, 'run_finished'].includes(event.type);
    const event = await this.daemon.notified('agent/event', matches);
    if (event.type !== type) throw new Error(`The run ended with no ${type}: ${JSON.stringify(await this.lastRun())}`);
    return event.payload;
  }

  events(type: string) {
    return this.daemon.received('agent/event').filter(event => event.type === type);
  }

  path(name: string) {
    return join(this.daemon.cwd, name);
  }

  has(name: string) {
    return existsSync(this.path(name));
  }
}
