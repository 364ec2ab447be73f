// Turns what pi sends during a turn into engine events.
import {randomUUID} from 'node:crypto';
import {partsOf, textOfParts} from '../convert.js';
import type {EngineFailure, TurnEnd} from '../engine.js';
import {sortFailure} from '../failures.js';
import {amount, count, type Fields, fields, text} from '../read.js';
import type {Turn} from '../turn.js';
import type {Choice} from './models.js';
import {names} from './names.js';
import {toolCall} from './tools.js';

export class PiTurn {
  /** Our prompts that pi has not answered, and the runs they began that have not settled. */
  #outstanding = 0;
  #lastReply: Fields = {};
  #anchor: string | undefined;

  constructor(
    readonly turn: Turn,
    private readonly choice: Choice,
    private readonly home: string | undefined,
  ) {}

  /** A steer that just misses the run begins another, and the turn must outlast that too. */
  async deliver(reply: Promise<Fields>): Promise<void> {
    this.#outstanding++;
    const {disposition} = await reply.catch(error => {
      if (--this.#outstanding === 0) this.turn.end(error);
      throw error;
    });
    if (disposition !== 'started') this.#release();
    // An abort that came before the run began has stopped nothing.
    else if (this.turn.stopping) this.turn.interrupt();
  }

  approve(request: Fields): Promise<boolean> {
    return this.turn.approve(toolCall(request, this.home));
  }

  event(event: Fields): void {
    const id = text(event.toolCallId) ?? '';
    switch (event.type) {
      case 'message_update': {
        const {type, delta} = fields(event.assistantMessageEvent);
        if (type === 'text_delta') this.turn.say('text', text(delta));
        if (type === 'thinking_delta') this.turn.say('thinking', text(delta));
        break;
      }
      case 'message_end':
        this.#messageEnded(fields(event.message));
        break;
      case 'tool_execution_start':
        this.turn.announce(toolCall(event, this.home));
        break;
      case 'tool_execution_update':
        this.turn.progress(id, textOfParts(partsOf(fields(event.partialResult).content)));
        break;
      case 'tool_execution_end':
        this.turn.result({id, isError: event.isError === true, content: partsOf(fields(event.result).content)});
        break;
      case 'auto_retry_start': {
        const attempt = count(event.attempt) ?? 1;
        const delayMs = Math.round(amount(event.delayMs) ?? 0);
        this.turn.emit({type: 'retry', attempt, maxRetries: count(event.maxAttempts) ?? attempt, delayMs});
        break;
      }
      case 'compaction_end':
        this.#spent(fields(fields(event.result).usage));
        break;
      case 'extension_ui_request':
        if (event.statusKey === names.anchor) this.#anchor = text(event.statusText);
        break;
      case 'agent_settled':
        this.#release();
    }
  }

  #messageEnded(message: Fields): void {
    const usage = fields(message.usage);
    this.#spent(usage);
    if (message.role !== 'assistant') return;
    this.#lastReply = message;
    // A failed message stays open, so that a retry can void it.
    if (message.stopReason !== 'error' && message.stopReason !== 'aborted') this.turn.emit({type: 'message_end'});
    const used = count(usage.totalTokens);
    const size = this.choice.contextWindow;
    if (used && size) this.turn.emit({type: 'context', used, size});
  }

  #spent({input, output, cacheRead, cacheWrite, reasoning, totalTokens, cost}: Fields): void {
    if (!count(totalTokens)) return;
    const usage = {
      inputTokens: count(input) ?? 0,
      outputTokens: count(output) ?? 0,
      cacheReadTokens: count(cacheRead),
      cacheWriteTokens: count(cacheWrite),
      reasoningTokens: count(reasoning),
    };
    // pi prices a model that it has no prices for at zero.
    const dollars = amount(fields(cost).total) || undefined;
    this.turn.emit({type: 'usage', meter: randomUUID(), usage, dollars, modelId: this.choice.modelId});
  }

  #release(): void {
    if (--this.#outstanding === 0) this.turn.end(this.#outcome());
  }

  #outcome(): TurnEnd | EngineFailure {
    const {stopReason, errorMessage} = this.#lastReply;
    if (this.turn.stopping && stopReason !== 'stop') return {status: 'interrupted'};
    if (stopReason === 'error' || stopReason === 'aborted') {
      return sortFailure({message: text(errorMessage) ?? 'pi failed without saying why.'});
    }
    return {status: 'completed', truncated: stopReason === 'length', anchor: this.#anchor};
  }
}
