import type {Usage} from '../../../contract/settings.js';
import {EngineFailure, type Launch, type TurnEnd} from '../../engine.js';
import {count, type Fields, fields, text} from '../../read.js';
import {AcpSession} from '../session.js';
import {usageOf} from '../spend.js';
import type {Turn} from '../turn.js';
import {geminiDialect} from './setup.js';

/** A call's id starts with its tool's name. */
const toolName = /^[a-z][\w.]*?(?=__|-\d)/;

/** Gemini counts cached tokens as input, and thoughts apart from output. */
function normalise(usage: Usage): Usage {
  const {inputTokens, outputTokens, cacheReadTokens = 0, reasoningTokens = 0} = usage;
  return {
    ...usage,
    inputTokens: Math.max(0, inputTokens - cacheReadTokens),
    outputTokens: outputTokens + reasoningTokens,
  };
}

/** Gemini sends neither a tool's name nor its input, but a command's title is the command. */
function withInput(update: Fields): Fields {
  const name = toolName.exec(text(update.toolCallId) ?? '')?.[0];
  return {name, ...(update.kind === 'execute' && {rawInput: {command: update.title}}), ...update};
}

class GeminiSession extends AcpSession {
  #tokens = 0;
  #retries = 0;
  /** It runs one tool at a time. */
  #isInTool = false;
  #isInterrupted = false;

  /** A cancel during any reply of the model undoes the whole turn. One during a tool or its approval undoes nothing. */
  override interrupt(): void {
    if (!this.#isInterrupted) this.abilities.forgetsInterrupted = !this.#isInTool;
    this.#isInterrupted = true;
    super.interrupt();
  }

  protected override async conclude(turn: Turn, reply: Promise<Fields>): Promise<TurnEnd> {
    this.#tokens = 0;
    this.#retries = 0;
    this.#isInTool = false;
    this.#isInterrupted = false;
    // An error undoes the turn only if it comes before the first tool.
    this.abilities.forgetsInterrupted = true;
    const result = await reply;
    const usage = usageOf(result.usage);
    this.spent(usage && normalise(usage));
    // It stops with this reason only when it would not send the request at all.
    if (result.stopReason !== 'max_tokens') return turn.outcome(result.stopReason);
    throw new EngineFailure('context_overflow', "The conversation no longer fits the model's context window.");
  }

  protected override update(update: Fields): void {
    const {sessionUpdate, status, used, _meta} = update;
    if (sessionUpdate === 'agent_thought_chunk' && fields(_meta).retry) {
      const attempt = ++this.#retries;
      this.launch.host.emit({type: 'retry', attempt, maxRetries: attempt, delayMs: 0});
      return;
    }
    if (sessionUpdate === 'usage_update') {
      // Only a turn that completes is given its split. Until then each model call's sum is counted as input.
      this.#tokens += count(used) ?? 0;
      this.spent({inputTokens: this.#tokens, outputTokens: 0});
    }
    if (sessionUpdate === 'tool_call' || sessionUpdate === 'tool_call_update') {
      this.#isInTool = status !== 'completed' && status !== 'failed';
      if (!this.#isInterrupted) this.abilities.forgetsInterrupted = false;
    }
    super.update(sessionUpdate === 'tool_call' ? withInput(update) : update);
  }
}

export const spawnGemini = async (launch: Launch): Promise<AcpSession> =>
  new GeminiSession(launch, await geminiDialect(launch));
