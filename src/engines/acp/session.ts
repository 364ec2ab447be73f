import {setTimeout as sleep} from 'node:timers/promises';
import {isDeepStrictEqual} from 'node:util';
import type {ModelInfo} from '../../contract/settings.js';
import type {Channel} from '../channel.js';
import {
  type Abilities,
  type Engine,
  EngineFailure,
  type EngineSettings,
  type Launch,
  type Part,
  type TurnEnd,
} from '../engine.js';
import {Peer, RpcFailure} from '../peer.js';
import {count, type Fields, fields, objects} from '../read.js';
import {escapeCommand} from './content.js';
import type {Dialect} from './dialect.js';
import {initialize, openSession} from './handshake.js';
import {Options} from './options.js';
import {Spend, usageOf} from './spend.js';
import {Turn} from './turn.js';

const authRequired = -32000;
/** Engines list their commands just after the session opens, and nothing says whether they will. */
const commandsWaitMs = 100;

/** Adds what ACP's error codes and data say to a failure sorted by its words. */
function refine(error: unknown): unknown {
  if (!(error instanceof RpcFailure) || error.code !== 'other') return error;
  const code = error.rpcCode === authRequired ? 'auth_required' : 'other';
  return new EngineFailure(code, error.message, {exitCode: count(error.data.exitCode)});
}

/** One session of an ACP engine. */
export class AcpSession implements Engine {
  session = '';
  resumed = false;
  steer?: (parts: Part[]) => Promise<boolean>;
  readonly abilities: Abilities = {images: false, instructions: false, compaction: 'none', forgetsInterrupted: false};
  readonly exited: Promise<unknown>;
  readonly #peer: Peer;
  readonly #options: Options;
  readonly #spend: Spend;
  #turn: Turn | undefined;
  /** The requests that the turn must outlast: its prompt and its steers. */
  readonly #inFlight: Promise<Fields>[] = [];
  #prompted = false;

  constructor(
    private readonly channel: Channel,
    private readonly launch: Launch,
    private readonly dialect: Dialect,
  ) {
    this.exited = channel.exited.then(() => dialect.cleanUp?.());
    this.#peer = new Peer(channel, {
      notification: (method, params) => method === 'session/update' && this.#update(params),
      request: (method, params) => (method === 'session/request_permission' ? this.#permit(params) : undefined),
    });
    this.#spend = new Spend(event => launch.host.emit(event));
    this.#options = new Options(
      (method, params) => channel.timely(`answer ${method}`, this.#request(method, params)),
      dialect,
      dialect.provider ?? launch.spec.id,
    );
  }

  async open(): Promise<this> {
    try {
      const offer = await initialize(this.#peer);
      const {session, resumed, reply} = await openSession(this.#peer, offer, this.launch);
      this.session = session;
      this.resumed = resumed;
      Object.assign(this.abilities, {images: offer.images, instructions: offer.systemPrompt}, this.dialect.abilities);
      if (offer.steering || this.dialect.steersByPrompt) this.steer = parts => this.#steer(parts, offer.steering);
      this.#options.absorb(reply);
      await this.#options.apply(this.launch.settings);
      // Only a resumed session can be asked to compact before its first turn.
      if (resumed && !this.dialect.abilities?.compaction) await sleep(commandsWaitMs);
      return this;
    } catch (error) {
      throw refine(error);
    }
  }

  async models(): Promise<ModelInfo[]> {
    return this.#options.list();
  }

  async configure(settings: EngineSettings): Promise<boolean> {
    const fixedAtStart: (keyof EngineSettings)[] = ['mcpServers'];
    if (this.abilities.instructions) fixedAtStart.push('instructions');
    if (this.dialect.startupEfforts) fixedAtStart.push('reasoningEffort');
    if (fixedAtStart.some(key => !isDeepStrictEqual(settings[key], this.launch.settings[key]))) return false;
    await this.#options.apply(settings);
    return true;
  }

  prompt(parts: Part[]): Promise<TurnEnd> {
    return this.#run(this.dialect.literal ? parts : escapeCommand(parts), false);
  }

  compact(instruction?: string): Promise<TurnEnd> {
    return this.#run([{type: 'text', text: instruction ? `/compact ${instruction}` : '/compact'}], true);
  }

  interrupt(): void {
    if (!this.#turn) return;
    this.#turn.interrupted = true;
    this.#peer.notify('session/cancel', {sessionId: this.session});
    this.#turn.withdrawApprovals();
  }

  async stop(): Promise<void> {
    this.interrupt();
    await this.channel.stop();
    await this.exited;
  }

  #request(method: string, params: object): Promise<Fields> {
    return this.#peer.request(method, {sessionId: this.session, ...params});
  }

  async #run(prompt: Part[], compacting: boolean): Promise<TurnEnd> {
    const turn = new Turn(this.launch.host, compacting);
    this.#turn = turn;
    this.#prompted = true;
    this.#inFlight.push(this.#request('session/prompt', {prompt}));
    try {
      let last: Fields = {};
      // Steers add to the list while it is being read.
      for (const request of this.#inFlight) last = {...last, ...(await request)};
      this.#spend.prompted(usageOf(last.usage), this.#options.modelId);
      return turn.outcome(last.stopReason);
    } catch (error) {
      if (turn.interrupted && error instanceof RpcFailure) return {status: 'interrupted'};
      throw refine(error);
    } finally {
      this.#inFlight.length = 0;
      this.#turn = undefined;
      turn.close();
    }
  }

  async #steer(parts: Part[], byExtension: boolean): Promise<boolean> {
    if (!this.#turn || this.#turn.interrupted) return false;
    const prompt = escapeCommand(parts);
    const request = byExtension
      ? this.#request('_session/steering', {prompt}).catch((): Fields => ({}))
      : this.#request('session/prompt', {prompt});
    this.#inFlight.push(request);
    // The turn reports a failed prompt, but it may be waiting on an earlier one just now.
    request.catch(() => {});
    return !byExtension || (await request).outcome === 'injected';
  }

  #permit(params: Fields): Promise<object> | object {
    return this.#turn?.permit(params) ?? {outcome: {outcome: 'cancelled'}};
  }

  #update({sessionId, update: value}: Fields): void {
    if (this.session && sessionId !== this.session && typeof sessionId === 'string') return;
    const update = fields(value);
    switch (update.sessionUpdate) {
      case 'usage_update':
        if (this.#prompted) this.#spend.update(update, this.#options.modelId);
        else this.#spend.inherit(update);
        break;
      case 'config_option_update':
        this.#options.absorb(update);
        break;
      case 'available_commands_update':
        this.abilities.compaction = this.dialect.abilities?.compaction ?? compactionOf(update.availableCommands);
        break;
      default:
        if (update.kind === 'execute' || update.status === 'in_progress') this.channel.sample();
        // Outside a turn, updates are a replay of history.
        this.#turn?.update(update);
    }
  }
}

function compactionOf(commands: unknown): Abilities['compaction'] {
  const command = objects(commands).find(({name}) => name === 'compact');
  if (!command) return 'none';
  return command.input ? 'instructed' : 'bare';
}
