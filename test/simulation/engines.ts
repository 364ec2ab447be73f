// Engines that keep to the Engine interface and are otherwise as awkward as they can be.
import {
  type Abilities,
  type Engine,
  EngineFailure,
  type EngineHost,
  type Engines,
  type Launch,
  type Part,
  type ToolCall,
  type TurnEnd,
} from '../../src/engines/engine.js';
import {checkAllowed, checkHeard} from './invariants.js';
import type {World} from './world.js';

const moves = {say: 5, ask: 7, askTwo: 1, unasked: 1, spend: 2, plan: 0.5, retry: 0.5, stall: 1, fail: 0.5, crash: 0.6};

class Turn {
  isInterrupted = false;
  interrupt = () => {};
  readonly interrupted = new Promise<false>(resolve => {
    this.interrupt = () => {
      this.isInterrupted = true;
      resolve(false);
    };
  });
}

class SimulatedEngine implements Engine {
  readonly session: string;
  readonly resumed: boolean;
  readonly abilities: Abilities;
  readonly steer: Engine['steer'];
  readonly #host: EngineHost;
  readonly #compaction: string;
  /** It takes no notice of an interrupt, so its answers come late or it has to be ended. */
  readonly #isDeaf: boolean;
  #isGone = false;
  #exit = () => {};
  readonly exited = new Promise<void>(resolve => {
    this.#exit = resolve;
  });
  #turn: Turn | undefined;
  #tokens = 0;

  constructor(
    private readonly world: World,
    {host, from}: Launch,
  ) {
    const {random} = world;
    this.#host = host;
    this.#isDeaf = random.chance(0.15);
    this.resumed = from !== undefined && random.chance(0.7);
    this.session = from && this.resumed ? from.session : `native-${world.serial()}`;
    this.#compaction = random.pick(['none', 'bare', 'instructed'] as const);
    this.abilities = {images: false, instructions: true, forgetsInterrupted: random.chance(0.3)};
    this.steer = random.chance(0.5) ? parts => this.#steer(parts) : undefined;
  }

  async models() {
    return [];
  }

  async configure() {
    return true;
  }

  prompt(parts: Part[]) {
    if (!this.#isGone) this.#hear(parts);
    return this.#takeTurn();
  }

  async canCompact(instruction?: string) {
    return this.#compaction === 'instructed' || (this.#compaction === 'bare' && instruction === undefined);
  }

  async compact() {
    return {...(await this.#takeTurn()), summary: 'summary'};
  }

  interrupt() {
    if (!this.#isDeaf) this.#turn?.interrupt();
  }

  async stop() {
    await this.#pause(3);
    this.#die();
  }

  #die() {
    this.#isGone = true;
    this.#exit();
  }

  #pause(usualMs: number) {
    return this.world.scheduler.sleep(this.world.scheduler.latency(usualMs));
  }

  #hear(parts: Part[]) {
    for (const part of parts) if (part.type === 'text' && /^m\d+$/.test(part.text)) checkHeard(this.world, part.text);
  }

  async #steer(parts: Part[]) {
    const turn = this.#turn;
    await this.#pause(2);
    const isInTime = turn !== undefined && turn === this.#turn && !turn.isInterrupted;
    this.world.note(isInTime ? 'native steer' : 'steer that came too late');
    if (isInTime) this.#hear(parts);
    return isInTime;
  }

  async #takeTurn(): Promise<TurnEnd> {
    this.world.demand(!this.#turn, 'an engine has one turn at a time', this.session);
    const turn = new Turn();
    this.#turn = turn;
    try {
      const end = await Promise.race([this.exited, this.#play(turn)]);
      if (!end || this.#isGone) throw new EngineFailure('engine_crashed', 'The engine exited.', {exitCode: 1});
      return end;
    } finally {
      this.#turn = undefined;
    }
  }

  async #play(turn: Turn): Promise<TurnEnd> {
    const {random} = this.world;
    for (let left = random.below(4); ; left--) {
      if (random.chance(0.8)) await this.#pause(8);
      if (this.#isGone || turn.isInterrupted) return {status: 'interrupted'};
      if (left === 0) return {status: 'completed', anchor: random.pick(['anchor', undefined])};
      await this.#move(turn);
    }
  }

  #emit: EngineHost['emit'] = event => {
    if (!this.#isGone) this.#host.emit(event);
  };

  async #move(turn: Turn) {
    const {random, scheduler} = this.world;
    const move = random.weighted(moves);
    this.world.note(`engine: ${move}`);
    switch (move) {
      case 'say':
        return this.#emit({type: random.pick(['text', 'text', 'thinking']), text: 'words'});
      case 'ask':
      case 'unasked':
        return this.#call(turn, move === 'ask');
      case 'askTwo':
        return Promise.all([this.#call(turn, true), this.#call(turn, true)]);
      case 'spend':
        this.#tokens += 40;
        return this.#emit({type: 'usage', meter: 'all', usage: {inputTokens: this.#tokens, outputTokens: 1}});
      case 'plan':
        return this.#emit({type: 'plan', entries: [{content: 'step', status: 'pending'}]});
      case 'retry':
        return this.#emit({type: 'retry', attempt: 1, maxRetries: 2, delayMs: 5});
      case 'stall':
        return Promise.race([scheduler.sleep(random.below(this.#isDeaf ? 4000 : 600)), turn.interrupted]);
      case 'fail':
        throw new EngineFailure(random.pick(['rate_limited', 'other']), 'The provider said no.');
      case 'crash':
        return this.#die();
    }
  }

  async #call(turn: Turn, asks: boolean) {
    const {world} = this;
    const id = `c${world.serial()}`;
    const command = world.random.pick(['ls', 'make']);
    const call: ToolCall = {id, name: 'bash', kind: 'execute', input: {id}, command, locations: [], diffs: []};
    if (!asks || world.random.chance(0.8)) this.#emit({type: 'tool_call', call});
    const isAllowed = !asks || (await Promise.race([this.#host.approve(call), turn.interrupted]));
    if (asks && isAllowed) checkAllowed(world, id);
    await this.#pause(4);
    // Some engines never report the end of a call that was denied.
    if (!isAllowed && world.random.chance(0.5)) return;
    this.#emit({type: 'tool_result', id, isError: !isAllowed, content: [{type: 'text', text: 'output'}]});
  }
}

/** One daemon's engines. `running` holds those that have not exited. */
export function simulatedEngines(world: World): Engines & {running: Set<Engine>} {
  const running = new Set<Engine>();
  return {
    running,
    traits: () => ({native: [], refuses: [], remembers: true}),
    missing: () => undefined,
    version: async () => '1',
    async start(launch) {
      await world.scheduler.sleep(world.scheduler.latency(10));
      launch.signal.throwIfAborted();
      if (world.fault(0.03)) throw new EngineFailure('auth_required', 'Log in.');
      const engine = new SimulatedEngine(world, launch);
      running.add(engine);
      void engine.exited.then(() => running.delete(engine));
      return engine;
    },
  };
}
