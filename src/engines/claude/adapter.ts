// Claude Code, through its stream-json mode.
import {randomUUID} from 'node:crypto';
import type {ModelInfo} from '../../contract/settings.js';
import {Channel} from '../channel.js';
import {agreeOn} from '../convert.js';
import type {Abilities, Engine, EngineSettings, Launch, Part, TurnEnd} from '../engine.js';
import {type Fields, fields, texts} from '../read.js';
import {denial, Turn} from '../turn.js';
import {Control} from './control.js';
import {ClaudeTurn} from './events.js';
import {Catalogue} from './models.js';
import {hooks, invocation, serverConfigs} from './setup.js';
import {Spend, totalsOf} from './usage.js';

function literally(parts: Part[]): Fields {
  const content = parts.map(part =>
    part.type === 'text' ? part : {type: 'image', source: {type: 'base64', media_type: part.mimeType, data: part.data}},
  );
  // `/clear` would wipe the session. The flag also drops the turn's skill listing, so it is set only where needed.
  const looksLikeCommand = parts.some(part => part.type === 'text' && /^\s*\//.test(part.text));
  return {message: {role: 'user', content}, client_composed: looksLikeCommand || undefined};
}

export async function start(launch: Launch): Promise<Engine> {
  const engine = new Claude(launch);
  try {
    await engine.open();
    return engine;
  } catch (error) {
    // It exits when it does not have the session. Any other cause will show again in a new one.
    if (launch.from && !launch.signal.aborted) return start({...launch, from: undefined});
    throw error;
  }
}

class Claude implements Engine {
  readonly session: string;
  readonly resumed: boolean;
  readonly abilities: Abilities = {
    images: true,
    instructions: true,
    forgetsInterrupted: false,
  };
  readonly exited: Promise<unknown>;
  readonly #channel: Channel;
  readonly #control: Control;
  #catalogue = new Catalogue();
  /** A resumed session has a model that we do not know. */
  #model: string | null | undefined;
  #modelId: string | undefined;
  #subscribed = false;
  #spentBefore = totalsOf({});
  #current: ClaudeTurn | undefined;

  constructor(private readonly launch: Launch) {
    const {from} = launch;
    this.session = from && !from.forkAt ? from.session : randomUUID();
    this.resumed = from !== undefined;
    this.#model = from ? undefined : null;
    this.#channel = new Channel(launch, invocation(launch, this.session));
    this.exited = this.#channel.exited;
    this.#control = new Control(this.#channel, {
      message: message => this.#current?.message(message),
      request: request => this.#request(request),
    });
  }

  open(): Promise<void> {
    return this.#channel.open(async () => {
      const {settings} = this.launch;
      // With a snapshot, a resumed session would keep the instructions that it began with.
      const setup = {hooks, appendSystemPrompt: settings.instructions, systemPromptSnapshot: false};
      const {models, account} = await this.#control.request('initialize', setup);
      this.#catalogue = new Catalogue(models);
      this.#subscribed = Boolean(fields(account).subscriptionType);
      if (this.resumed) this.#spentBefore = totalsOf(await this.#totals());
      await this.#connectServers();
      await this.configure(settings);
    });
  }

  async models(): Promise<ModelInfo[]> {
    return this.#catalogue.list();
  }

  async configure(settings: EngineSettings): Promise<boolean> {
    if (!agreeOn(['instructions', 'mcpServers'], settings, this.launch.settings)) return false;
    const {model, effortLevel} = this.#catalogue.choose(settings);
    if (model !== this.#model) await this.#timely('set_model', {model});
    this.#model = model;
    this.#modelId = settings.model?.modelId ?? 'default';
    // The commands inside a skill's text would run without passing the hook.
    await this.#timely('apply_flag_settings', {settings: {effortLevel, disableSkillShellExecution: true}});
    return true;
  }

  prompt(parts: Part[]): Promise<TurnEnd> {
    return this.#run(literally(parts));
  }

  async steer(parts: Part[]): Promise<boolean> {
    const current = this.#current;
    if (!current?.turn.live || current.turn.stopping) return false;
    this.#send(current, literally(parts));
    return true;
  }

  async canCompact(): Promise<boolean> {
    return true;
  }

  async compact(instruction = ''): Promise<TurnEnd> {
    const end = await this.#run({message: {role: 'user', content: `/compact ${instruction}`}});
    return {...end, declined: end.status === 'completed' && end.summary === undefined};
  }

  interrupt(): void {
    this.#current?.turn.interrupt();
  }

  stop(): Promise<void> {
    return this.#channel.stop();
  }

  #run(message: Fields): Promise<TurnEnd> {
    const turn = new Turn(this.#channel, this.launch.host, async () => {
      const {cancelled} = await this.#control.request('interrupt', {cancel_queued: true});
      current.cancelled(texts(cancelled));
    });
    const current = new ClaudeTurn(turn, new Spend(this.#current?.spend.after ?? this.#spentBefore), {
      home: this.launch.env.HOME,
      modelId: this.#modelId,
      // On a subscription each report also asks the provider for the plan's limits.
      totals: this.#subscribed ? undefined : () => this.#totals(),
    });
    this.#current = current;
    return turn.run(async () => this.#send(current, message));
  }

  #send(current: ClaudeTurn, message: Fields): void {
    const uuid = randomUUID();
    current.unanswered.add(uuid);
    this.#channel.send({type: 'user', uuid, parent_tool_use_id: null, ...message});
  }

  #timely(subtype: string, params: object): Promise<Fields> {
    return this.#channel.timely(`answer ${subtype}`, this.#control.request(subtype, params));
  }

  async #totals(): Promise<Fields> {
    return fields((await this.#control.request('get_usage', {skip_behaviors: true})).session);
  }

  /** Sent as a request, because --mcp-config would show their secrets in the process list. */
  async #connectServers(): Promise<void> {
    const {mcpServers = []} = this.launch.settings;
    if (mcpServers.length === 0) return;
    const {errors} = await this.#control.request('mcp_set_servers', {servers: serverConfigs(mcpServers)});
    const [failed] = Object.entries(fields(errors));
    if (failed) throw new Error(`Claude Code could not connect to MCP server ${failed[0]}: ${failed[1]}`);
  }

  async #request(request: Fields): Promise<object | undefined> {
    switch (request.subtype) {
      case 'hook_callback':
        return this.#current?.hook(fields(request.input)) ?? {decision: 'block', reason: denial};
      case 'can_use_tool':
        return this.#current?.canUseTool(request);
      case 'elicitation':
        return {action: 'decline'};
      default:
        return undefined;
    }
  }
}
