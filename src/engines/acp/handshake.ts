import type {McpServer} from '../../contract/settings.js';
import {EngineFailure, type Launch} from '../engine.js';
import {type Peer, RpcFailure} from '../peer.js';
import {type Fields, fields, text} from '../read.js';

const protocolVersion = 1;

/** What an engine says of itself in `initialize`. */
export interface Offer {
  name?: string;
  images: boolean;
  steering: boolean;
  systemPrompt: boolean;
  fork: boolean;
  /** The method that reopens a session. `session/resume` is preferred, since `session/load` replays the history. */
  reopen?: string;
  mcpTransports: Fields;
}

export interface Opened {
  session: string;
  resumed: boolean;
  reply: Fields;
}

export async function initialize(peer: Peer): Promise<Offer> {
  const reply = await peer.request('initialize', {
    protocolVersion,
    clientCapabilities: {session: {cursors: {}, compaction: {}}},
  });
  if (typeof reply.protocolVersion === 'number' && reply.protocolVersion !== protocolVersion) {
    const versions = `version ${reply.protocolVersion} of ACP, and Roundhouse version ${protocolVersion}`;
    throw new EngineFailure('engine_unavailable', `The engine speaks ${versions}.`);
  }
  const agent = fields(reply.agentCapabilities);
  const {resume, fork, systemPrompt} = fields(agent.sessionCapabilities);
  return {
    name: text(fields(reply.agentInfo).name),
    images: fields(agent.promptCapabilities).image === true,
    steering: [reply, agent].some(({_meta}) => fields(fields(_meta).steering).supported === true),
    systemPrompt: Boolean(systemPrompt),
    fork: Boolean(fork),
    reopen: resume ? 'session/resume' : agent.loadSession ? 'session/load' : undefined,
    mcpTransports: fields(agent.mcpCapabilities),
  };
}

/** ACP requires the lists that our settings leave optional. */
function toAcpServer({name, type, command, args = [], env = [], url, headers = []}: McpServer, offer: Offer): object {
  if (url === undefined) return {name, command, args, env};
  const transport = type === 'sse' ? 'sse' : 'http';
  if (offer.mcpTransports[transport] === true) return {type: transport, name, url, headers};
  throw new EngineFailure(
    'other',
    `The engine cannot reach the MCP server ${name}, as it does not speak ${transport}.`,
  );
}

/** Opens the session that the launch names, or a new one if the engine will not. */
export async function openSession(peer: Peer, offer: Offer, {cwd, settings, from}: Launch): Promise<Opened> {
  const {instructions, mcpServers = []} = settings;
  const params = {
    cwd,
    mcpServers: mcpServers.map(server => toAcpServer(server, offer)),
    ...(offer.systemPrompt &&
      instructions && {systemPrompt: {mode: 'append', content: [{type: 'text', text: instructions}]}}),
  };
  const forking = from?.forkAt !== undefined;
  const method = forking ? offer.fork && 'session/fork' : offer.reopen;
  if (from && method) {
    try {
      const reply = await peer.request(method, {...params, sessionId: from.session, cursorId: from.forkAt});
      const session = forking ? text(reply.sessionId) : from.session;
      if (session) return {session, resumed: true, reply};
    } catch (error) {
      if (!(error instanceof RpcFailure)) throw error;
    }
  }
  const reply = await peer.request('session/new', params);
  const session = text(reply.sessionId);
  if (!session) throw new EngineFailure('other', 'The engine answered session/new without a sessionId.');
  return {session, resumed: false, reply};
}
