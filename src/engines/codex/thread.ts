// Opens a Codex thread: new, resumed or forked.
import {createHash} from 'node:crypto';
import type {McpServer} from '../../contract/settings.js';
import {byName} from '../convert.js';
import type {Launch} from '../engine.js';
import {type Peer, RpcFailure} from '../peer.js';
import {type Fields, fields, text} from '../read.js';

/** `user` keeps a reviewing model, which the user's config may name, from answering in the client's place. */
export const asking = {approvalPolicy: 'untrusted', approvalsReviewer: 'user'};

function serverConfig({name, type, command, args, env, url, headers}: McpServer): Fields {
  if (type === 'sse') throw new Error(`Codex cannot use MCP server ${name}: it has no sse transport. Use http.`);
  // Unless it is required, a server that does not start is left out without a word.
  return {required: true, ...(url ? {url, http_headers: byName(headers)} : {command, args, env: byName(env)})};
}

/** A session is named by its thread and by a mark of the instructions that the thread was last given. */
const markOf = (instructions: string | undefined): string =>
  instructions ? createHash('sha256').update(instructions).digest('hex').slice(0, 8) : '';

/** Codex keeps the instructions in a thread's history, and reads a resumed thread's new ones only after compaction. */
async function reinstruct(peer: Peer, threadId: string, instructions = ''): Promise<void> {
  const words = `The custom instructions given earlier, if any, no longer apply.\n\n${instructions}`.trim();
  const message = {type: 'message', role: 'developer', content: [{type: 'input_text', text: words}]};
  await peer.request('thread/inject_items', {threadId, items: [message]});
}

export interface Thread {
  id: string;
  session: string;
  resumed: boolean;
}

export async function openThread(
  peer: Peer,
  {cwd, from, settings}: Launch,
  model: string,
  config: Fields,
): Promise<Thread> {
  const {instructions, mcpServers = []} = settings;
  const common = {
    ...asking,
    cwd,
    model,
    developerInstructions: instructions,
    // Until the first turn. Opening a thread that may write marks its folder as trusted in the user's config, and
    // Codex then runs the servers and hooks that the repository names.
    sandbox: 'read-only',
    config: {...config, mcp_servers: Object.fromEntries(mcpServers.map(server => [server.name, serverConfig(server)]))},
  };
  const mark = markOf(instructions);
  const open = async (method: string, params: Fields = {}): Promise<Thread> => {
    const id = text(fields((await peer.request(method, {...common, ...params})).thread).id);
    if (!id) throw new Error(`Codex answered ${method} without a thread.`);
    return {id, session: mark ? `${id}#${mark}` : id, resumed: method !== 'thread/start'};
  };
  if (!from) return open('thread/start');
  const [threadId, oldMark = ''] = from.session.split('#');
  const params = {threadId, lastTurnId: from.forkAt, excludeTurns: true};
  const thread = await open(from.forkAt ? 'thread/fork' : 'thread/resume', params).catch(error => {
    if (error instanceof RpcFailure) return open('thread/start');
    throw error;
  });
  // A fork may begin before the marked instructions were given.
  if (thread.resumed && (mark !== oldMark || (mark && from.forkAt))) await reinstruct(peer, thread.id, instructions);
  return thread;
}
