// Codex, through `codex app-server`.
import type {ModelInfo} from '../../contract/settings.js';
import {Channel} from '../channel.js';
import {agreeOn} from '../convert.js';
import type {Abilities, Engine, EngineSettings, Launch, Part, TurnEnd} from '../engine.js';
import {Peer} from '../peer.js';
import {type Fields, text} from '../read.js';
import {Turn} from '../turn.js';
import {CodexTurn} from './events.js';
import {Hook} from './hook.js';
import {Catalogue} from './models.js';
import {asking, openThread} from './thread.js';
import {contextOf, TokenReports} from './usage.js';

const features = [
  'features.hooks=true',
  // A steer would drop the reply in flight, which the client has seen and the provider will bill.
  'features.instant_interrupt=false',
  // An unreachable model would be waited for without end.
  'features.unbounded_connection_retries=false',
  // A goal starts turns that no run owns.
  'features.goals=false',
];

const inputOf = (parts: Part[]): object[] =>
  parts.map(part => (part.type === 'text' ? part : {type: 'image', url: `data:${part.mimeType};base64,${part.data}`}));

const decision = (allowed: boolean | undefined): object => ({decision: allowed ? 'accept' : 'decline'});

export async function start(launch: Launch): Promise<Engine> {
  const hook = await Hook.listen();
  const {args} = launch.spec;
  const subcommand = args.includes('app-server') ? [] : ['app-server'];
  const settings = [...features, hook.setting].flatMap(setting => ['-c', setting]);
  const channel = new Channel(launch, {args: [...args, ...subcommand, ...settings]});
  const engine = new Codex(launch, channel, hook);
  await channel.open(() => engine.open());
  return engine;
}

class Codex implements Engine {
  session = '';
  resumed = false;
  readonly abilities: Abilities = {images: true, instructions: true, forgetsInterrupted: false};
  readonly exited: Promise<unknown>;
  readonly #peer: Peer;
  readonly #reports = new TokenReports();
  #catalogue!: Catalogue;
  #choice: {model: string; effort?: string} = {model: ''};
  #threadId = '';
  #signedOut = false;
  #current: CodexTurn | undefined;

  constructor(
    private readonly launch: Launch,
    private readonly channel: Channel,
    private readonly hook: Hook,
  ) {
    this.exited = Promise.allSettled([channel.exited.then(() => hook.close())]);
    hook.decide = request => this.#decide(request);
    this.#peer = new Peer(channel, {
      notification: (method, params) => this.#notification(method, params),
      request: (method, params) => this.#request(method, params),
    });
  }

  async open(): Promise<void> {
    const {cwd, settings} = this.launch;
    const clientInfo = {name: 'roundhouse', version: '1'};
    await this.#peer.request('initialize', {clientInfo, capabilities: {experimentalApi: true}});
    this.#peer.notify('initialized');
    const [catalogue, trust, login] = await Promise.all([
      Catalogue.read(this.#peer, cwd),
      this.hook.trust(this.#peer, cwd),
      this.#peer.request('account/read', {}),
    ]);
    this.#catalogue = catalogue;
    this.#signedOut = login.requiresOpenaiAuth === true && !login.account;
    await this.configure(settings);
    const {id, session, resumed} = await openThread(this.#peer, this.launch, this.#choice.model, trust);
    this.#threadId = id;
    this.session = session;
    this.resumed = resumed;
  }

  async models(): Promise<ModelInfo[]> {
    return this.#catalogue.list();
  }

  async configure(settings: EngineSettings): Promise<boolean> {
    this.#choice = this.#catalogue.choose(settings);
    return agreeOn(['instructions', 'mcpServers'], settings, this.launch.settings);
  }

  /** Every turn names its model and effort, which a fork loses. Only a collaboration mode can unset the effort. */
  prompt(parts: Part[]): Promise<TurnEnd> {
    const {model, effort = null} = this.#choice;
    const settings = {model, reasoning_effort: effort, developer_instructions: null};
    return this.#run('turn/start', {
      ...asking,
      input: inputOf(parts),
      // In the sandbox an approved command can fail, or be blocked, with no item to show for it.
      sandboxPolicy: {type: 'dangerFullAccess'},
      collaborationMode: {mode: 'default', settings},
    });
  }

  async steer(parts: Part[]): Promise<boolean> {
    const expectedTurnId = this.#current?.id;
    if (!expectedTurnId) return false;
    return this.#peer.request('turn/steer', {threadId: this.#threadId, expectedTurnId, input: inputOf(parts)}).then(
      () => true,
      () => false,
    );
  }

  async canCompact(instruction?: string): Promise<boolean> {
    return instruction === undefined;
  }

  compact(): Promise<TurnEnd> {
    return this.#run('thread/compact/start', {});
  }

  interrupt(): void {
    this.#current?.turn.interrupt();
  }

  async stop(): Promise<void> {
    await this.channel.stop();
    await this.exited;
  }

  async #run(method: string, params: Fields): Promise<TurnEnd> {
    const threadId = this.#threadId;
    const turn = new Turn(this.channel, this.launch.host, async () => {
      if (current.id) await this.#peer.request('turn/interrupt', {threadId, turnId: current.id});
    });
    const current = new CodexTurn(turn, threadId, this.#signedOut);
    this.#current = current;
    const end = await turn.run(() => this.#peer.request(method, {threadId, ...params}));
    // An interrupt stops the wait for a command, and leaves the command running.
    if (turn.stopping)
      await this.#peer.request('thread/backgroundTerminals/clean', {threadId}).catch(() => this.stop());
    return end;
  }

  /** Unless Codex knows that a person is being asked, a script waits only 30 s, and the model goes on without it. */
  async #decide(request: Fields): Promise<boolean> {
    const current = this.#current;
    const tell = (method: string): Promise<unknown> =>
      this.#peer.request(method, {threadId: text(request.agent_id ?? request.session_id)}).catch(() => {});
    await tell('thread/increment_elicitation');
    const allowed = (await current?.hook(request)) ?? false;
    await tell('thread/decrement_elicitation');
    return allowed;
  }

  #notification(method: string, params: Fields): void {
    const current = this.#current;
    if (method !== 'thread/tokenUsage/updated') {
      current?.notification(method, params);
      return;
    }
    const usage = this.#reports.read(params, this.#catalogue.modelId(this.#choice.model));
    const own = params.threadId === this.#threadId;
    // A resumed thread repeats its last report, under the id of that earlier turn.
    if (usage && (!own || params.turnId === current?.id)) current?.turn.emit(usage);
    const context = own && contextOf(params);
    if (context) current?.turn.emit(context);
  }

  #request(method: string, params: Fields): Promise<object> | object | undefined {
    const current = this.#current;
    switch (method) {
      case 'item/commandExecution/requestApproval':
        return Promise.resolve(current?.approveCommand(params)).then(decision);
      case 'item/fileChange/requestApproval':
        return Promise.resolve(current?.approvePatch(params)).then(decision);
      case 'mcpServer/elicitation/request':
        return Promise.resolve(current?.approveMcpCall(params)).then(yes => ({action: yes ? 'accept' : 'decline'}));
      case 'item/permissions/requestApproval':
        return {permissions: {}, scope: 'turn'};
      case 'item/tool/requestUserInput':
        return {answers: {}};
      default:
        return undefined;
    }
  }
}
