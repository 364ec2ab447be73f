import {setTimeout as sleep} from 'node:timers/promises';
import type {
  InitializeResponse,
  ListSessionsResponse,
  LoadSessionResponse,
  NewSessionResponse,
  PromptResponse,
} from '@agentclientprotocol/sdk';
import {type Client, type McpServer, RoundhouseError} from '../client/index.js';
import {Refusal} from '../contract/errors.js';
import {decode, type Infer} from '../contract/schema.js';
import type {Channel} from '../wire/channel.js';
import type {Exchange} from '../wire/exchange.js';
import {fromRefusal} from './errors.js';
import {listSessions, replay} from './history.js';
import {Options} from './options.js';
import {Initialize, InSession, ListSessions, NewSession, OpenSession, Prompt, SetOption} from './requests.js';
import {commands, Session} from './session.js';

const agentCapabilities: InitializeResponse['agentCapabilities'] = {
  loadSession: true,
  promptCapabilities: {image: true, embeddedContext: true},
  mcpCapabilities: {http: true, sse: true},
  sessionCapabilities: {list: {}, resume: {}, close: {}},
};

/** Listing models starts the engine, and one that is slow or stuck must not keep a session from opening. */
const optionsPatienceMs = 5000;

/** Editors always send a list. An empty one must leave the profile's own servers in place. */
const ifAny = (servers?: McpServer[]): McpServer[] | undefined => (servers?.length ? servers : undefined);

/** Answers an editor's ACP requests with calls to a daemon. */
export class Agent {
  readonly #sessions = new Map<string, Session>();
  readonly #options: Options;
  #watching: Promise<unknown> | undefined;

  constructor(
    private readonly client: Client,
    private readonly channel: Channel,
    private readonly profileId?: string,
  ) {
    this.#options = new Options(client, profileId === undefined);
    client.on('agent/event', event => this.#sessions.get(event.sessionId)?.onEvent(event));
    client.on('agent/record', record => this.#sessions.get(record.sessionId)?.onRecord(record));
    client.on('agent/session', state => this.#sessions.get(state.sessionId)?.view.showState(state));
    channel.rpc.onNotification('session/cancel', params => this.#sessions.get(params?.sessionId)?.cancel());
    channel.onRequest((method, params, exchange) =>
      this.#answer(method, params ?? {}, exchange).catch(error => Promise.reject(fromRefusal(error))),
    );
  }

  async #answer(method: string, params: unknown, exchange: Exchange): Promise<object> {
    switch (method) {
      case 'initialize':
        return this.#initialize(decode(Initialize, params));
      case 'session/new':
        return this.#create(decode(NewSession, params), exchange);
      case 'session/load':
      case 'session/resume':
        return this.#reopen(decode(OpenSession, params), method === 'session/load', exchange);
      case 'session/list':
        return this.#list(decode(ListSessions, params));
      case 'session/prompt':
        exchange.park();
        return this.#prompt(decode(Prompt, params));
      case 'session/set_config_option':
        return this.#setOption(decode(SetOption, params));
      case 'session/close':
        return this.#close(decode(InSession, params).sessionId);
      default:
        throw new Refusal('unknown_method', `Roundhouse does not offer ${method}.`);
    }
  }

  async #initialize({clientInfo}: Infer<typeof Initialize>): Promise<InitializeResponse> {
    const {name, version} = await this.client.call('initialize', {actor: {kind: 'operator', id: clientInfo?.name}});
    return {protocolVersion: 1, agentCapabilities, authMethods: [], agentInfo: {name, title: 'Roundhouse', version}};
  }

  async #create({cwd, mcpServers}: Infer<typeof NewSession>, exchange: Exchange): Promise<NewSessionResponse> {
    const params = {profileId: this.profileId, cwd, mcpServers: ifAny(mcpServers)};
    const {sessionId} = await this.client.call('agent/create_session', params);
    return {sessionId, ...(await this.#reopen({sessionId, mcpServers}, false, exchange))};
  }

  async #reopen(
    {sessionId, mcpServers}: Infer<typeof OpenSession>,
    showsHistory: boolean,
    exchange: Exchange,
  ): Promise<LoadSessionResponse> {
    const {client} = this;
    const state = await client.call('agent/state', {sessionId});
    const session = this.#sessions.get(sessionId) ?? new Session(client, this.channel.rpc, sessionId, state.cwd);
    session.mcpServers = ifAny(mcpServers);
    if (showsHistory) await replay(client, sessionId, session.view);
    this.#sessions.set(sessionId, session);
    // Plans and the size of the context have no event of their own.
    this.#watching ??= client.call('agent/sessions', {watch: true, limit: 1});
    const following = client.call('agent/subscribe', {sessionId});
    const options = this.#options.list(sessionId);
    const timely = Promise.race([options, sleep(optionsPatienceMs, undefined, {ref: false})]);
    const [configOptions] = await Promise.all([timely, following, this.#watching]);
    // An editor drops the updates of a session whose id it has not been given yet.
    exchange.afterReply(() => {
      session.view.send({sessionUpdate: 'available_commands_update', availableCommands: commands});
      session.view.showState(state);
      session.ask();
      if (!configOptions) session.showOptions(options);
    });
    return {configOptions};
  }

  #list({cwd, cursor}: Infer<typeof ListSessions>): Promise<ListSessionsResponse> {
    return listSessions(this.client, cwd ?? undefined, cursor ?? undefined);
  }

  async #prompt({sessionId, prompt}: Infer<typeof Prompt>): Promise<PromptResponse> {
    return {stopReason: await this.#find(sessionId).prompt(prompt)};
  }

  async #setOption({sessionId, configId, value}: Infer<typeof SetOption>): Promise<object> {
    await this.#options.set(sessionId, configId, value);
    return {configOptions: await this.#options.list(sessionId)};
  }

  async #close(sessionId: string): Promise<object> {
    await this.#find(sessionId).cancel();
    await this.client.call('agent/wait', {sessionId});
    await this.client.call('agent/close', {sessionId});
    await this.client.call('agent/unsubscribe', {sessionId});
    this.#sessions.delete(sessionId);
    return {};
  }

  #find(sessionId: string): Session {
    const session = this.#sessions.get(sessionId);
    if (session) return session;
    throw new RoundhouseError('not_found', `Session ${sessionId} is not open. Send session/new or session/load first.`);
  }
}
