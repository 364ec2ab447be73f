// An editor on ACP's own SDK, which checks every message against the protocol's schema.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {Readable, Writable} from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import type {ExecutionContext} from 'ava';
import {bin, type Sandbox} from '../support/daemon.js';
import {eventually} from '../support/processes.js';

export type Answer = (
  request: acp.RequestPermissionRequest,
  withdrawn: AbortSignal,
) => Promise<acp.RequestPermissionResponse>;

export const choose =
  (kind: acp.PermissionOptionKind): Answer =>
  async ({options}) => ({outcome: {outcome: 'selected', optionId: options.find(each => each.kind === kind)!.optionId}});

export async function openEditor(
  t: ExecutionContext,
  box: Sandbox,
  answer = choose('allow_once'),
  flags = ['-p', 'fake'],
) {
  const child = spawn(process.execPath, [bin, 'acp', ...flags], {env: box.env, stdio: ['pipe', 'pipe', 'inherit']});
  const exited = once(child, 'close');
  const quit = async () => {
    child.stdin.end();
    return (await exited)[0];
  };
  t.teardown(quit);
  const updates: any[] = [];
  const asked: acp.RequestPermissionRequest[] = [];
  const {agent} = acp
    .client({name: 'test'})
    .onNotification('session/update', ({params}) => void updates.push(params.update))
    .onRequest('session/request_permission', ({params, signal}) => {
      asked.push(params);
      return answer(params, signal);
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream));
  await agent.request('initialize', {protocolVersion: 1, clientInfo: {name: 'test-editor', version: '1'}});
  const seen = (kind: string) => updates.filter(update => update.sessionUpdate === kind);
  return {
    agent,
    asked,
    updates,
    seen,
    quit,
    /** The pickers of a new session, which follow its reply if the engine is slow to start. */
    optionsOf: async ({configOptions}: acp.NewSessionResponse) =>
      configOptions ?? (await eventually(() => seen('config_option_update')[0])).configOptions,
    said: () =>
      seen('agent_message_chunk')
        .map(({content}) => content.text)
        .join(''),
    create: (mcpServers: acp.McpServer[] = []) => agent.request('session/new', {cwd: box.cwd, mcpServers}),
    prompt: (sessionId: string, text: string, ...more: acp.ContentBlock[]) =>
      agent.request('session/prompt', {sessionId, prompt: [{type: 'text', text}, ...more]}),
  };
}
