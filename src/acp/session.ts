import type {
  PermissionOption,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionConfigOption,
  StopReason,
} from '@agentclientprotocol/sdk';
import {type CancellationToken, CancellationTokenSource, type MessageConnection} from 'vscode-jsonrpc/node';
import type {AgentEvent, AgentRecord, Client, DecisionType, EventPayloads, McpServer} from '../client/index.js';
import {messageOf} from '../contract/errors.js';
import {fromRun, isSettled} from './errors.js';
import {toInput} from './input.js';
import type {PromptBlock} from './requests.js';
import {View} from './view.js';

type RunEnd = EventPayloads['run_finished'];

const choices: (PermissionOption & {optionId: DecisionType})[] = [
  {optionId: 'allow_once', name: 'Allow', kind: 'allow_once'},
  {optionId: 'allow_session', name: 'Allow for this session', kind: 'allow_always'},
  {optionId: 'deny', name: 'Deny', kind: 'reject_once'},
];

export const commands = [
  {name: 'compact', description: 'Replace the context with a summary', input: {hint: 'what to keep'}},
];
const compactCommand = /^\/compact(\s+|$)/;

/** One session that the editor has open. */
export class Session {
  readonly view: View;
  /** Their secrets are never stored, so they go with every prompt. */
  mcpServers: McpServer[] | undefined;
  /** The latest approval that was put to the editor. */
  #question: {approvalId: string; withdrawal: CancellationTokenSource} | undefined;
  #isTruncated = false;

  constructor(
    private readonly client: Client,
    private readonly editor: MessageConnection,
    private readonly sessionId: string,
    cwd: string,
  ) {
    this.view = new View(cwd, update => void editor.sendNotification('session/update', {sessionId, update}));
  }

  onEvent(event: AgentEvent): void {
    this.view.showEvent(event);
    if (event.type === 'approval_requested') this.ask();
  }

  onRecord(record: AgentRecord): void {
    this.view.showRecord(record);
    if (record.type === 'approval_resolved' && record.payload.approvalId === this.#question?.approvalId) {
      this.#question.withdrawal.cancel();
    }
    if (record.type !== 'message_committed') return;
    const {message} = record.payload;
    this.#isTruncated = message.type === 'assistant' && message.stopReason === 'length';
  }

  async prompt(blocks: PromptBlock[]): Promise<StopReason> {
    const {status, error} = await this.#run(toInput(blocks));
    this.view.showState(await this.client.call('agent/state', {sessionId: this.sessionId}));
    if (error && error.code !== 'aborted') throw fromRun(error);
    if (status !== 'completed') return 'cancelled';
    return this.#isTruncated ? 'max_tokens' : 'end_turn';
  }

  /** It goes down the same connection as the prompt, so it cannot overtake it. */
  cancel(): Promise<void> {
    return this.#unlessSettled(this.client.call('agent/abort', {sessionId: this.sessionId}));
  }

  /** Puts the pending approval, if there is one, to the editor. */
  ask(): void {
    void this.#unlessSettled(this.#ask());
  }

  showOptions(options: Promise<SessionConfigOption[]>): void {
    void this.#unlessSettled(
      options.then(configOptions => this.view.send({sessionUpdate: 'config_option_update', configOptions})),
    );
  }

  async #run(input: ReturnType<typeof toInput>): Promise<RunEnd> {
    const {client, sessionId, mcpServers} = this;
    if (input.text && compactCommand.test(input.text)) {
      const instruction = input.text.replace(compactCommand, '') || undefined;
      return client.call('agent/compact_session', {sessionId, instruction});
    }
    for await (const event of client.run({sessionId, mcpServers, ...input})) {
      if (event.type === 'run_finished') return event.payload;
    }
    return {status: 'cancelled'};
  }

  async #ask(): Promise<void> {
    const {client, sessionId} = this;
    const {pendingApproval: approval} = await client.call('agent/state', {sessionId});
    if (!approval || approval.approvalId === this.#question?.approvalId) return;
    const {approvalId} = approval;
    const withdrawal = new CancellationTokenSource();
    this.#question = {approvalId, withdrawal};
    const answer = await this.#decide(
      {sessionId, toolCall: this.view.open(approval), options: choices},
      withdrawal.token,
    );
    if (withdrawal.token.isCancellationRequested) return;
    withdrawal.dispose();
    await client.call('agent/resolve_approval', {sessionId, approvalId, ...answer});
  }

  /** Anything but a clear yes is a denial, so that the engine is never left waiting. */
  async #decide(
    request: RequestPermissionRequest,
    token: CancellationToken,
  ): Promise<{decision: DecisionType; reason?: string}> {
    try {
      const {outcome} = await this.editor.sendRequest<RequestPermissionResponse>(
        'session/request_permission',
        request,
        token,
      );
      const choice = choices.find(({optionId}) => outcome.outcome === 'selected' && outcome.optionId === optionId);
      return choice ? {decision: choice.optionId} : {decision: 'deny', reason: 'The editor chose no option.'};
    } catch {
      return {decision: 'deny', reason: 'The editor could not ask.'};
    }
  }

  /** No request of the editor's is open to carry a failure, so it is logged. */
  async #unlessSettled(work: Promise<unknown>): Promise<void> {
    await work.catch(error => isSettled(error) || console.error(`roundhouse: ${messageOf(error)}`));
  }
}
