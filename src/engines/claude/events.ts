// Turns what Claude Code sends during a turn into engine events, and answers what it asks.
import {randomUUID} from 'node:crypto';
import {partsOf} from '../convert.js';
import type {EngineFailure, TurnEnd} from '../engine.js';
import {type Report, sortFailure} from '../failures.js';
import {amount, count, type Fields, fields, objects, text, texts} from '../read.js';
import {denial, type Turn} from '../turn.js';
import {changesNothing, planOf, toolCall} from './tools.js';
import type {Spend} from './usage.js';

const codes = new Map<unknown, Report['code']>([
  ['authentication_failed', 'auth_required'],
  ['oauth_org_not_allowed', 'auth_required'],
  ['cloud_credential_error', 'auth_required'],
  ['billing_error', 'rate_limited'],
  ['rate_limit', 'rate_limited'],
  ['overloaded', 'provider_unavailable'],
  ['server_error', 'provider_unavailable'],
  ['prompt_too_long', 'context_overflow'],
  ['blocking_limit', 'context_overflow'],
]);

export interface Surroundings {
  home: string | undefined;
  modelId: string | undefined;
  /** Asks for the session's totals, where that is cheap. */
  totals?: () => Promise<Fields>;
}

export class ClaudeTurn {
  /** The ids of our messages that no result has covered. A steer may get a result of its own. */
  readonly unanswered = new Set<string>();
  readonly #meter = randomUUID();
  #streaming = '';
  #contextUsed = 0;
  #anchor: string | undefined;
  #summary: string | undefined;
  #compactError: string | undefined;
  #errorKind: unknown;
  #resetsAt: number | undefined;

  constructor(
    readonly turn: Turn,
    readonly spend: Spend,
    private readonly surroundings: Surroundings,
  ) {}

  message(message: Fields): void {
    const own = !message.parent_tool_use_id;
    switch (message.type) {
      case 'stream_event':
        if (own) this.#stream(fields(message.event));
        break;
      case 'assistant':
        this.#assistant(message, own);
        break;
      case 'user':
        this.#toolResults(message);
        break;
      case 'system':
        this.#compactError ??= text(message.compact_error);
        if (message.subtype === 'api_retry') this.#retry(message);
        break;
      case 'rate_limit_event': {
        const {status, resetsAt} = fields(message.rate_limit_info);
        this.#resetsAt = status === 'rejected' ? amount(resetsAt) : undefined;
        break;
      }
      case 'result':
        this.#result(message);
    }
  }

  /** A message that an interrupt took from the queue gets no result. */
  cancelled(ids: string[]): void {
    for (const id of ids) this.unanswered.delete(id);
    if (this.unanswered.size === 0) this.turn.end({status: 'interrupted'});
  }

  /** The hook sees every call, also those that an allow rule in the user's settings would let run unasked. */
  async hook(input: Fields): Promise<object> {
    if (input.hook_event_name === 'PostCompact') {
      const whole = text(input.compact_summary) ?? '';
      this.#summary = (/<summary>(.*)<\/summary>/s.exec(whole)?.[1] ?? whole).trim();
      return {};
    }
    const call = toolCall(input.tool_use_id, input.tool_name, input.tool_input, this.surroundings.home);
    if (changesNothing(call)) return {};
    const verdict = (await this.turn.vet(call))
      ? {permissionDecision: 'allow'}
      : {permissionDecision: 'deny', permissionDecisionReason: denial};
    return {hookSpecificOutput: {hookEventName: 'PreToolUse', ...verdict}};
  }

  async canUseTool({tool_use_id, tool_name, input}: Fields): Promise<object> {
    const allowed = await this.turn.confirm(toolCall(tool_use_id, tool_name, input, this.surroundings.home));
    return allowed ? {behavior: 'allow'} : {behavior: 'deny', message: denial};
  }

  #stream({type, message, delta, usage}: Fields): void {
    if (type === 'content_block_delta') {
      this.turn.say('text', text(fields(delta).text));
      this.turn.say('thinking', text(fields(delta).thinking));
    } else if (type === 'message_start') {
      this.#streaming = text(fields(message).id) ?? '';
      this.spend.message(this.#streaming, fields(message).usage);
    } else if (type === 'message_delta') {
      this.#contextUsed = this.spend.message(this.#streaming, usage);
      this.#reportSpend();
      if (fields(delta).stop_reason === 'tool_use') this.#pollCost();
    } else if (type === 'message_stop') this.turn.emit({type: 'message_end'});
  }

  #assistant({message, uuid, error}: Fields, own: boolean): void {
    const {id, model, content, usage} = fields(message);
    // An error arrives as a message that no model wrote. The result repeats its text.
    if (model === '<synthetic>') {
      this.#errorKind = error;
      return;
    }
    if (own) this.#anchor = text(uuid);
    const streamed = id === this.#streaming;
    for (const block of objects(content)) {
      if (block.type === 'tool_use') this.#announce(block, own);
      else if (own && !streamed) this.turn.say('text', text(block.text));
    }
    if (streamed) return;
    this.spend.message(text(id) ?? '', usage);
    this.#reportSpend();
  }

  #announce({id, name, input}: Fields, own: boolean): void {
    const call = toolCall(id, name, input, this.surroundings.home);
    this.turn.announce(call);
    if (own && name === 'TodoWrite') this.turn.emit({type: 'plan', entries: planOf(call.input)});
  }

  #toolResults({message}: Fields): void {
    for (const {type, tool_use_id, is_error, content} of objects(fields(message).content)) {
      if (type !== 'tool_result') continue;
      this.turn.result({id: text(tool_use_id) ?? '', isError: is_error === true, content: partsOf(content)});
    }
  }

  #retry({attempt, max_retries, retry_delay_ms, error, error_status}: Fields): void {
    const tries = count(attempt) ?? 1;
    // The first retry may come with a refreshed token. The other nine would only wait, for minutes in all.
    if (codes.get(error) === 'auth_required' && tries > 1) {
      const message = `Claude Code's credentials were refused (${count(error_status) ?? error}). Run "claude auth login".`;
      this.turn.abandon(sortFailure({message, code: 'auth_required'}));
      return;
    }
    const delayMs = Math.round(amount(retry_delay_ms) ?? 0);
    this.turn.emit({type: 'retry', attempt: tries, maxRetries: count(max_retries) ?? tries, delayMs});
  }

  /** Cost is otherwise known only at the turn's end, too late for a budget. */
  #pollCost(): void {
    this.surroundings.totals?.().then(
      totals => {
        if (!this.turn.live) return;
        this.spend.totals(totals);
        this.#reportSpend();
      },
      () => {},
    );
  }

  #reportSpend(): void {
    this.turn.emit({type: 'usage', meter: this.#meter, modelId: this.surroundings.modelId, ...this.spend.report()});
  }

  #result(result: Fields): void {
    this.spend.totals(result);
    this.#reportSpend();
    const size = Math.max(
      0,
      ...objects(Object.values(fields(result.modelUsage))).map(model => count(model.contextWindow) ?? 0),
    );
    if (size && this.#contextUsed) this.turn.emit({type: 'context', used: this.#contextUsed, size});
    for (const id of texts(result.user_message_uuids ?? [...this.unanswered])) this.unanswered.delete(id);
    if (this.unanswered.size === 0) this.turn.end(this.#outcome(result));
  }

  /** `subtype` is no guide: it is `success` after a 401, and an error after an interrupt. */
  #outcome(result: Fields): TurnEnd | EngineFailure {
    const {is_error, terminal_reason, stop_reason, api_error_status, errors} = result;
    // A compaction that failed is reported as a command that ran.
    const compactError = terminal_reason === undefined ? this.#compactError : undefined;
    if (this.turn.stopping && terminal_reason !== 'completed' && !this.#summary) return {status: 'interrupted'};
    if (is_error !== true && compactError === undefined) {
      return {
        status: 'completed',
        truncated: stop_reason === 'max_tokens',
        anchor: this.#anchor,
        summary: this.#summary,
      };
    }
    return sortFailure({
      message:
        compactError ?? (texts(errors ?? [result.result]).join('\n') || 'Claude Code failed without saying why.'),
      status: count(api_error_status),
      code: codes.get(terminal_reason) ?? codes.get(this.#errorKind),
      retryAtMs: this.#resetsAt && this.#resetsAt * 1000,
    });
  }
}
