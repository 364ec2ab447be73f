import type {SessionUpdate, ToolCall} from '@agentclientprotocol/sdk';
import {
  type AgentEvent,
  type AgentRecord,
  type FileDiff,
  type Message,
  type RecordPayloads,
  type SessionState,
  type ToolDetails,
  toolDetails,
} from '../client/index.js';
import {type Call, textContent, toContent, toDiffs, toStandingUpdates, toToolCall} from './updates.js';

/** What an editor sees of one session. */
export class View {
  /** The diffs of open calls. An update's content replaces the call's, so the result must show them again. */
  readonly #diffs = new Map<string, FileDiff[] | undefined>();
  readonly #standing = new Map<string, string>();

  constructor(
    private readonly cwd: string,
    readonly send: (update: SessionUpdate) => void,
  ) {}

  showEvent({type, payload}: AgentEvent): void {
    if (type === 'message_delta') {
      const {messageId, delta} = payload;
      const sessionUpdate = delta.type === 'text_delta' ? 'agent_message_chunk' : 'agent_thought_chunk';
      this.send({sessionUpdate, messageId, content: {type: 'text', text: delta.text}});
    } else if (type === 'tool_execution_progress') {
      this.#update(payload.toolCallId, 'in_progress', [textContent(payload.message)]);
    }
  }

  showRecord(record: AgentRecord): void {
    const {type, payload} = record;
    if (type === 'tool_call_requested') this.#showCall({...toolDetails(record), ...payload});
    else if (type === 'tool_execution_started') this.#update(payload.toolCallId, 'in_progress', []);
    else if (type === 'tool_execution_finished') this.#showResult(payload, toolDetails(record).diffs);
    else if (type === 'tool_execution_interrupted') {
      this.#showResult({...payload, isError: true, content: [{type: 'text', text: payload.reason}]});
    }
  }

  showState(state: SessionState): void {
    for (const update of toStandingUpdates(state)) {
      const json = JSON.stringify(update);
      if (this.#standing.get(update.sessionUpdate) !== json) this.send(update);
      this.#standing.set(update.sessionUpdate, json);
    }
  }

  /** A message of the past. Messages do not hold their calls' details, so those are given by call id. */
  showMessage(message: Message, details: ReadonlyMap<string, Partial<ToolDetails>>): void {
    if (message.type === 'tool_result') {
      this.#showResult(message);
      return;
    }
    const spoken = message.type === 'user' ? 'user_message_chunk' : 'agent_message_chunk';
    for (const block of message.content) {
      if (block.type === 'tool_call') this.#showCall({...details.get(block.toolCallId), ...block});
      const sessionUpdate = block.type === 'thinking' ? 'agent_thought_chunk' : spoken;
      for (const content of toContent(block)) this.send({sessionUpdate, messageId: message.id, content});
    }
  }

  /** The call as ACP has it. Its diffs are kept until its result. */
  open(call: Call): ToolCall {
    this.#diffs.set(call.toolCallId, call.diffs);
    return toToolCall(call, this.cwd);
  }

  #showCall(call: Call): void {
    this.send({sessionUpdate: 'tool_call', ...this.open(call)});
  }

  #showResult({toolCallId, isError, content}: RecordPayloads['tool_execution_finished'], diffs?: FileDiff[]): void {
    if (diffs?.length) this.#diffs.set(toolCallId, diffs);
    const output = content.flatMap(toContent).map(block => ({type: 'content' as const, content: block}));
    this.#update(toolCallId, isError ? 'failed' : 'completed', output);
    this.#diffs.delete(toolCallId);
  }

  #update(toolCallId: string, status: ToolCall['status'], output: NonNullable<ToolCall['content']>): void {
    const content = [...toDiffs(this.#diffs.get(toolCallId), this.cwd), ...output];
    this.send({sessionUpdate: 'tool_call_update', toolCallId, status, content});
  }
}
