import type {ModelInfo, Usage} from '../../contract/settings.js';
import {Channel} from '../channel.js';
import {agreeOn} from '../convert.js';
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
import {count, type Fields, fields} from '../read.js';
import {Commands} from './commands.js';
import type {Dialect} from './dialect.js';
import {initialize, type Offer, type Opened, openSession} from './handshake.js';
import {Options} from './options.js';
import {Cost, dollarsOf, usageOf} from './spend.js';
import {Turn, withdrawn} from './turn.js';

const authRequired = -32000;
/** A cancel that overtakes the start of its turn is ignored, so it is repeated. */
const cancelEveryMs = 500;

/** Adds what ACP's error codes and data say to a failure sorted by its words. */
function refine(error: unknown): unknown {
  if (!(error instanceof RpcFailure) || error.code !== 'other') return error;
  const code = error.rpcCode === authRequired ? 'auth_required' : 'other';
  return new EngineFailure(code, error.message, {exitCode: count(error.data.exitCode)});
}

/** One session of any ACP engine. An engine that strays from the protocol overrides the protected methods. */
export class AcpSession implements Engine {
  session = '';
  resumed = false;
  steer?: (parts: Part[]) => Promise<boolean>;
  readonly abilities: Abilities = {images: false, instructions: false, forgetsInterrupted: false};
  readonly exited: Promise<unknown>;
  readonly #channel: Channel;
  readonly #peer: Peer;
  readonly #options: Options;
  readonly #commands: Commands;
  readonly #cost = new Cost();
  #turn: Turn | undefined;
  #turns = 0;
  /** The requests that the turn must outlast: its prompt and its steers. */
  readonly #inFlight: Promise<Fields>[] = [];
  #cancelling: NodeJS.Timeout | undefined;

  constructor(
    protected readonly launch: Launch,
    private readonly dialect: Dialect,
  ) {
    const {folder, provider = launch.spec.id} = dialect;
    this.#channel = new Channel(launch, dialect);
    this.exited = this.#channel.exited.then(() => folder?.remove().catch(() => {}));
    this.#peer = new Peer(this.#channel, {
      notification: (method, params) => method === 'session/update' && this.#receive(params),
      request: (method, params) => (method === 'session/request_permission' ? this.permit(params) : undefined),
    });
    const request = (method: string, params: object): Promise<Fields> =>
      this.#channel.timely(`answer ${method}`, this.#request(method, params));
    this.#options = new Options(request, dialect, provider);
    this.#commands = new Commands(dialect);
  }

  open(): Promise<void> {
    return this.#channel.open(() => this.#handshake().catch(error => Promise.reject(refine(error))));
  }

  async models(): Promise<ModelInfo[]> {
    return this.#options.list();
  }

  async configure(settings: EngineSettings): Promise<boolean> {
    const fixedAtStart: (keyof EngineSettings)[] = ['mcpServers'];
    if (this.abilities.instructions) fixedAtStart.push('instructions');
    if (this.dialect.startupEfforts) fixedAtStart.push('reasoningEffort');
    if (!agreeOn(fixedAtStart, settings, this.launch.settings)) return false;
    await this.#options.apply(settings);
    return true;
  }

  prompt(parts: Part[]): Promise<TurnEnd> {
    const send = (): Promise<Fields> => this.#converse(this.#commands.escape(parts));
    return this.#run(false, () => this.#commands.pendingFor(parts)?.then(send) ?? send());
  }

  async canCompact(instruction?: string): Promise<boolean> {
    const compaction = await this.#commands.compaction();
    return compaction === 'instructed' || (compaction === 'bare' && instruction === undefined);
  }

  compact(instruction?: string): Promise<TurnEnd> {
    const text = instruction ? `/compact ${instruction}` : '/compact';
    return this.#run(true, () => this.#converse([{type: 'text', text}]));
  }

  interrupt(): void {
    if (!this.#turn || this.#turn.interrupted) return;
    const cancel = (): void => this.#peer.notify('session/cancel', {sessionId: this.session});
    this.#turn.interrupted = true;
    this.#cancelling = setInterval(cancel, cancelEveryMs);
    cancel();
    this.#turn.withdrawApprovals();
  }

  async stop(): Promise<void> {
    this.interrupt();
    await this.#channel.stop();
    await this.exited;
  }

  protected enter(offer: Offer, launch: Launch): Promise<Opened> {
    return openSession(this.#peer, offer, launch);
  }

  /** Sees a turn to its end. `reply` is the answer to its prompt. */
  protected async conclude(turn: Turn, reply: Promise<Fields>): Promise<TurnEnd> {
    const {usage, stopReason} = await reply;
    this.spent(usageOf(usage));
    return turn.outcome(stopReason);
  }

  protected async permit(params: Fields): Promise<object> {
    return this.#turn?.permit(params) ?? withdrawn;
  }

  protected update(update: Fields): void {
    switch (update.sessionUpdate) {
      case 'usage_update':
        this.#meter(update);
        break;
      case 'config_option_update':
        this.#options.absorb(update);
        break;
      case 'available_commands_update':
        this.#commands.absorb(update.availableCommands);
        break;
      default:
        if (update.kind === 'execute' || update.status === 'in_progress') this.#channel.sample();
        // Outside a turn, updates are a replay of history.
        this.#turn?.update(update);
    }
  }

  /** Reports what this turn has spent so far. */
  protected spent(usage: Usage | undefined, dollars?: number): void {
    const meter = `prompt-${this.#turns}`;
    if (usage) this.launch.host.emit({type: 'usage', meter, usage, dollars, modelId: this.#options.modelId});
  }

  async #handshake(): Promise<void> {
    const offer = await initialize(this.#peer);
    const {session, resumed, reply} = await this.enter(offer, this.launch);
    this.session = session;
    this.resumed = resumed;
    const {dollars = 0, parentDollars = 0} = this.launch.from ?? {};
    this.#cost.bases = resumed ? [...this.#cost.bases, dollars, parentDollars] : [];
    Object.assign(this.abilities, {images: offer.images, instructions: offer.systemPrompt}, this.dialect.abilities);
    if (offer.steering || this.dialect.steersByPrompt) this.steer = parts => this.#steer(parts, offer.steering);
    this.#options.absorb(reply);
    await this.#options.apply(this.launch.settings);
    this.#commands.expect();
  }

  #request(method: string, params: object): Promise<Fields> {
    return this.#peer.request(method, {sessionId: this.session, ...params});
  }

  async #run(compacting: boolean, begin: () => Promise<Fields>): Promise<TurnEnd> {
    const turn = new Turn(this.launch.host, compacting, this.dialect.inputWaitMs);
    this.#turn = turn;
    this.#turns++;
    try {
      return await this.conclude(turn, begin());
    } catch (error) {
      if (turn.interrupted && error instanceof RpcFailure) return {status: 'interrupted'};
      throw refine(error);
    } finally {
      clearInterval(this.#cancelling);
      this.#turn = undefined;
      turn.close();
    }
  }

  async #converse(prompt: Part[]): Promise<Fields> {
    let reply: Fields = {};
    this.#inFlight.push(this.#request('session/prompt', {prompt}));
    try {
      // Steers add to the list while it is being read.
      for (const request of this.#inFlight) reply = {...reply, ...(await request)};
      return reply;
    } finally {
      this.#inFlight.length = 0;
    }
  }

  async #steer(parts: Part[], byExtension: boolean): Promise<boolean> {
    if (this.#inFlight.length === 0 || this.#turn?.interrupted) return false;
    const prompt = this.#commands.escape(parts);
    const request = byExtension
      ? this.#request('_session/steering', {prompt}).catch((): Fields => ({}))
      : this.#request('session/prompt', {prompt});
    this.#inFlight.push(request);
    // The turn reports a failed prompt, but it may be waiting on an earlier one just now.
    request.catch(() => {});
    return !byExtension || (await request).outcome === 'injected';
  }

  #receive({sessionId, update}: Fields): void {
    const foreign = this.session && typeof sessionId === 'string' && sessionId !== this.session;
    if (!foreign) this.update(fields(update));
  }

  #meter(update: Fields): void {
    const {host} = this.launch;
    const [used, size, total] = [count(update.used), count(update.size), dollarsOf(update)];
    if (this.#turns === 0) {
      if (total !== undefined) this.#cost.bases = [total];
      return;
    }
    if (used !== undefined && size) host.emit({type: 'context', used, size});
    if (total === undefined) return;
    host.emit({type: 'usage', meter: 'cost', dollars: this.#cost.advance(total), modelId: this.#options.modelId});
  }
}
