import {type EngineEvent, EngineFailure, type EngineHost, type PlanEntry, type TurnEnd} from '../engine.js';
import {type Fields, fields, objects, oneOf, text} from '../read.js';
import {textOf} from './content.js';
import {ToolCalls} from './tools.js';

const planStatuses: PlanEntry['status'][] = ['pending', 'in_progress', 'completed'];
export const withdrawn = {outcome: {outcome: 'cancelled'}};

function planOf(entries: unknown): PlanEntry[] {
  return objects(entries).map(({content, status, priority}) => ({
    content: text(content) ?? '',
    status: oneOf(planStatuses, status) ?? 'pending',
    priority: text(priority),
  }));
}

/** One prompt's updates and permission requests, from the prompt to its stop reason. */
export class Turn {
  interrupted = false;
  readonly #tools: ToolCalls;
  readonly #withdrawals = new Set<() => void>();
  #refusedTool = false;
  #messageId: string | undefined;
  /** The cursor behind the last thing that the engine said. */
  #anchor: string | undefined;
  #summary = '';
  #compactionError: string | undefined;

  /** While `compacting`, what the engine says is the summary and not an answer. */
  constructor(
    private readonly host: EngineHost,
    private readonly compacting: boolean,
    inputWaitMs = 250,
  ) {
    this.#tools = new ToolCalls(event => this.#emitForTool(event), inputWaitMs);
  }

  update(update: Fields): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        this.#say('text', update);
        break;
      case 'agent_thought_chunk':
        this.#say('thinking', update);
        break;
      case 'tool_call':
      case 'tool_call_update':
        this.#tools.update(update);
        break;
      case 'plan':
        this.host.emit({type: 'plan', entries: planOf(update.entries)});
        break;
      case 'cursor_update':
        if (fields(update.anchor).position === 'after') this.#anchor = text(update.cursorId);
        break;
      case 'compaction_summary_chunk':
        this.#summary += textOf(fields(update.content));
        break;
      case 'compaction_update':
        this.#summary = objects(update.summary).map(textOf).join('') || this.#summary;
        if (update.status === 'failed') this.#compactionError = text(update.error) ?? 'no cause was given';
        break;
    }
  }

  /** Answers a permission request. To allow for longer than one call would let later ones run with no receipt. */
  async permit({toolCall, options}: Fields): Promise<object> {
    const choice = (kind: string): string | undefined =>
      text(objects(options).find(option => option.kind === kind)?.optionId);
    const [yes, no] = [choice('allow_once'), choice('reject_once') ?? choice('reject_always')];
    const allowed = await this.ask(
      fields(toolCall),
      yes === undefined ? 'the engine offers no way to allow it only once' : undefined,
    );
    const optionId = allowed === undefined ? undefined : allowed ? yes : no;
    this.#refusedTool ||= !allowed || optionId === undefined;
    return optionId === undefined ? withdrawn : {outcome: {outcome: 'selected', optionId}};
  }

  /** Whether the call may run; undefined if the question was withdrawn. */
  ask(toolCall: Fields, barred?: string): Promise<boolean | undefined> {
    if (this.interrupted) return Promise.resolve(undefined);
    return new Promise(resolve => {
      const withdraw = (): void => resolve(undefined);
      this.#withdrawals.add(withdraw);
      void this.host.approve(this.#tools.asked(toolCall), barred).then(answer => {
        this.#withdrawals.delete(withdraw);
        resolve(answer);
      });
    });
  }

  withdrawApprovals(): void {
    for (const withdraw of this.#withdrawals) withdraw();
  }

  /** Call it however the turn ends. */
  close(): void {
    this.#tools.flush();
    this.withdrawApprovals();
  }

  /** What the stop reason means for the run. */
  outcome(stopReason: unknown): TurnEnd {
    const cancelled = stopReason === 'cancelled';
    if (this.interrupted && (cancelled || this.#withdrawals.size > 0)) return {status: 'interrupted'};
    // Some engines end a turn as cancelled when a tool is denied.
    if (cancelled && !this.#refusedTool) throw new EngineFailure('other', 'The engine cancelled the turn by itself.');
    if (stopReason === 'refusal') throw new EngineFailure('other', 'The model refused to go on.');
    if (this.compacting && this.#compactionError) {
      throw new EngineFailure('other', `The engine could not compact: ${this.#compactionError}`);
    }
    return {
      status: 'completed',
      ...((stopReason === 'max_tokens' || stopReason === 'max_turn_requests') && {truncated: true}),
      ...(this.#anchor && {anchor: this.#anchor}),
      ...(this.compacting && this.#summary && {summary: this.#summary}),
    };
  }

  #say(type: 'text' | 'thinking', {content, messageId}: Fields): void {
    const said = textOf(fields(content));
    if (!said) return;
    this.#anchor = undefined;
    if (this.compacting) {
      if (type === 'text') this.#summary += said;
      return;
    }
    // Thoughts have ids of their own, so only the answer's ids tell where a message ends.
    if (type === 'text' && typeof messageId === 'string' && messageId !== this.#messageId) {
      if (this.#messageId !== undefined) this.host.emit({type: 'message_end'});
      this.#messageId = messageId;
    }
    this.host.emit({type, text: said});
  }

  #emitForTool(event: EngineEvent): void {
    this.#anchor = undefined;
    this.#messageId = undefined;
    this.host.emit(event);
  }
}
