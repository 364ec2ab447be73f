// The bookkeeping of a turn, for the engines whose turn ends with an event and not with a reply.
import type {Channel} from './channel.js';
import type {EngineEvent, EngineFailure, EngineHost, ToolCall, TurnEnd} from './engine.js';

export const denial = 'The user did not allow this call.';

type ToolResult = Omit<Extract<EngineEvent, {type: 'tool_result'}>, 'type'>;

export class Turn {
  /** False once it has ended. Whatever the engine says or asks after that is dropped or denied. */
  live = true;
  /** The engine was asked to stop, by the client or by `abandon`. */
  stopping = false;
  readonly #open = new Set<string>();
  readonly #announced = new Set<string>();
  readonly #answers = new Map<string, Promise<boolean>>();
  #abandoned: EngineFailure | undefined;
  #settle: (outcome: TurnEnd | EngineFailure) => void = () => {};

  constructor(
    private readonly channel: Channel,
    private readonly host: EngineHost,
    private readonly askToStop: () => Promise<unknown>,
  ) {}

  /** Settles with what `end` is given. It rejects sooner if `begin` does, or if the process goes. */
  async run(begin: () => Promise<unknown>): Promise<TurnEnd> {
    const ended = new Promise<TurnEnd>((resolve, reject) => {
      this.#settle = outcome => (outcome instanceof Error ? reject(outcome) : resolve(outcome));
      begin().catch(reject);
    });
    try {
      return await this.channel.guard(ended);
    } finally {
      this.live = false;
    }
  }

  end(outcome: TurnEnd | EngineFailure): void {
    this.live = false;
    this.#settle(this.#abandoned ?? outcome);
  }

  interrupt(): void {
    if (!this.live) return;
    this.stopping = true;
    // The only refusal is that the turn has ended already.
    this.askToStop().catch(() => {});
  }

  /** Stops the turn and fails it, where the engine would go on retrying what cannot succeed. */
  abandon(failure: EngineFailure): void {
    this.#abandoned ??= failure;
    this.interrupt();
  }

  emit(event: EngineEvent): void {
    if (this.live) this.host.emit(event);
  }

  say(type: 'text' | 'thinking', text: string | undefined): void {
    if (text) this.emit({type, text});
  }

  /** Emits the call unless it has been already. */
  announce(call: ToolCall): void {
    if (this.#announced.has(call.id)) return;
    this.#announced.add(call.id);
    this.#open.add(call.id);
    this.channel.sample();
    this.emit({type: 'tool_call', call});
  }

  /** An engine may ask twice about one call, through a hook and on its own. The client is asked once. */
  async approve(call: ToolCall): Promise<boolean> {
    if (!this.live || this.stopping) return false;
    this.announce(call);
    const answer = this.#answers.get(call.id) ?? this.host.approve(call);
    this.#answers.set(call.id, answer);
    return (await answer) && this.live && !this.stopping;
  }

  progress(id: string, text: string): void {
    if (text && this.#open.has(id)) this.emit({type: 'tool_progress', id, text});
  }

  result(result: ToolResult): void {
    if (this.#open.delete(result.id)) this.emit({type: 'tool_result', ...result});
  }
}
