// Turns what Codex sends during a turn into engine events, and answers what it asks.
import {randomUUID} from 'node:crypto';
import {EngineFailure, type PlanEntry, type ToolCall} from '../engine.js';
import {count, type Fields, fields, objects, text} from '../read.js';
import {denial, type Turn} from '../turn.js';
import {failureOf} from './errors.js';
import {commandCall, hookCall, itemCall, itemResult, patchCall} from './tools.js';

const progressTail = 16_384;

const planStatus = (status: unknown): PlanEntry['status'] =>
  status === 'completed' ? status : status === 'inProgress' ? 'in_progress' : 'pending';

export class CodexTurn {
  id: string | undefined;
  readonly #running = new Map<string, {call: ToolCall; server: unknown; output: string}>();
  /** How much of the open message has been emitted. */
  #said = 0;
  #retries = 0;

  constructor(
    readonly turn: Turn,
    private readonly threadId: string,
    private readonly signedOut: boolean,
  ) {}

  /** A subagent has a thread of its own. Its tool calls are shown, and nothing else of it. */
  notification(method: string, params: Fields): void {
    if (method === 'item/started') this.#itemStarted(fields(params.item));
    else if (method === 'item/completed') this.#itemCompleted(fields(params.item));
    else if (method === 'item/commandExecution/outputDelta') this.#output(params);
    if (params.threadId === this.threadId) this.#ownNotification(method, params);
  }

  async hook(request: Fields): Promise<boolean> {
    const call = hookCall(request);
    if (!call || (await this.turn.vet(call))) return true;
    // A call that the hook blocks never becomes an item.
    this.turn.result({id: call.id, isError: true, content: [{type: 'text', text: denial}]});
    return false;
  }

  async approveCommand(params: Fields): Promise<boolean> {
    const {itemId, approvalId, kind = 'command'} = params;
    if (kind === 'command' && !approvalId) return this.turn.confirm(commandCall(text(itemId) ?? '', params));
    // Input for a running command comes under that command's id, whose approval must not cover it.
    const call = commandCall(randomUUID(), params);
    const allowed = await this.turn.approve(call);
    this.turn.result({id: call.id, isError: !allowed, content: []});
    return allowed;
  }

  approvePatch({itemId}: Fields): Promise<boolean> {
    const id = text(itemId) ?? '';
    return this.turn.approve(this.#running.get(id)?.call ?? patchCall(id, []));
  }

  /** Codex asks about an MCP call in the form of a question from its server, which does not name the item. */
  async approveMcpCall({serverName, _meta}: Fields): Promise<boolean> {
    if (fields(_meta).codex_approval_kind !== 'mcp_tool_call') return false;
    const running = [...this.#running.values()].findLast(({server}) => server === serverName);
    return running !== undefined && this.turn.confirm(running.call);
  }

  #ownNotification(method: string, params: Fields): void {
    switch (method) {
      case 'item/agentMessage/delta':
        this.#say(text(params.delta) ?? '');
        break;
      case 'item/reasoning/summaryTextDelta':
      case 'item/reasoning/textDelta':
        this.turn.say('thinking', text(params.delta));
        break;
      case 'item/completed':
        this.#endMessage(fields(params.item));
        break;
      case 'turn/plan/updated': {
        const entries = objects(params.plan).map(({step, status}) => ({
          content: text(step) ?? '',
          status: planStatus(status),
        }));
        this.turn.emit({type: 'plan', entries});
        break;
      }
      case 'error':
        if (params.willRetry === true) this.#retry(params.error);
        break;
      case 'turn/started':
        this.id ??= text(fields(params.turn).id);
        // An interrupt needs the turn's id, so one that came sooner is still owed.
        if (this.turn.stopping) this.turn.interrupt();
        break;
      case 'turn/completed':
        this.#completed(fields(params.turn));
    }
  }

  #say(words: string): void {
    this.#said += words.length;
    this.turn.say('text', words);
  }

  #endMessage(item: Fields): void {
    if (item.type !== 'agentMessage') return;
    this.#say(text(item.text)?.slice(this.#said) ?? '');
    this.#said = 0;
    this.turn.emit({type: 'message_end'});
  }

  #itemStarted(item: Fields): void {
    const call = itemCall(item);
    // The query of a search is known only once it is over.
    if (!call || call.kind === 'fetch') return;
    this.#running.set(call.id, {call, server: item.server, output: ''});
    this.turn.announce(call);
  }

  #output({itemId, delta}: Fields): void {
    const running = this.#running.get(text(itemId) ?? '');
    if (!running) return;
    running.output = (running.output + (text(delta) ?? '')).slice(-progressTail);
    this.turn.progress(running.call.id, running.output);
  }

  #itemCompleted(item: Fields): void {
    const call = itemCall(item);
    // A command left running by an earlier turn ends in this one, and is not this turn's call.
    if (!call || (item.type === 'commandExecution' && !this.#running.has(call.id))) return;
    this.#running.delete(call.id);
    this.turn.announce(call);
    this.turn.result({id: call.id, ...itemResult(item)});
  }

  #failure(error: unknown): EngineFailure {
    const failure = failureOf(error);
    if (!this.signedOut) return failure;
    return new EngineFailure('auth_required', `Codex is not logged in. Run "codex login". (${failure.message})`);
  }

  #retry(error: unknown): void {
    const failure = this.#failure(error);
    if (failure.code === 'auth_required') {
      this.turn.abandon(failure);
      return;
    }
    this.#said = 0;
    const [, attempt = ++this.#retries, limit = attempt] = /(\d+)\/(\d+)/.exec(text(fields(error).message) ?? '') ?? [];
    this.turn.emit({
      type: 'retry',
      attempt: count(Number(attempt)) ?? 1,
      maxRetries: count(Number(limit)) ?? 1,
      delayMs: 0,
    });
  }

  #completed({id, status, error}: Fields): void {
    if (this.id !== undefined && id !== this.id) return;
    if (status === 'completed') this.turn.end({status, anchor: text(id)});
    else this.turn.end(this.turn.stopping ? {status: 'interrupted'} : this.#failure(error));
  }
}
