// The bookkeeping of a turn, for the engines whose turn ends with an event and not with a reply.
import type {Channel} from './channel.js';
import type {EngineEvent, EngineFailure, EngineHost, ToolCall, ToolKind, TurnEnd} from './engine.js';

export const denial = 'The user did not allow this call.';

type ToolResult = Omit<Extract<EngineEvent, {type: 'tool_result'}>, 'type'>;

export class Turn {
  /** False once it has ended. Whatever the engine says or asks after that is dropped or denied. */
  live = true;
  /** The engine was asked to stop, by the client or by `abandon`. */
  stopping = false;
  /** The model chooses a call's id, and may use it again, so nothing is remembered of a call once it has ended. */
  readonly #open = new Set<string>();
  readonly #vetted = new Map<string, ToolKind>();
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

  /** Emits the call unless it is open already. */
  announce(call: ToolCall): void {
    if (this.#open.has(call.id)) return;
    this.#open.add(call.id);
    this.channel.sample();
    this.emit({type: 'tool_call', call});
  }

  /** For a hook of ours, after which the engine may ask about the same call on its own. */
  async vet(call: ToolCall): Promise<boolean> {
    const allowed = await this.approve(call);
    if (allowed) this.#vetted.set(call.id, call.kind);
    return allowed;
  }

  /** For the engine's own question. The client is not asked again about a call that it allowed through the hook. */
  async confirm(call: ToolCall): Promise<boolean> {
    return this.#vetted.get(call.id) === call.kind ? this.#mayAct : this.approve(call);
  }

  async approve(call: ToolCall): Promise<boolean> {
    if (!this.#mayAct) return false;
    this.announce(call);
    return (await this.host.approve(call)) && this.#mayAct;
  }

  progress(id: string, text: string): void {
    if (text && this.#open.has(id)) this.emit({type: 'tool_progress', id, text});
  }

  result(result: ToolResult): void {
    this.#vetted.delete(result.id);
    if (this.#open.delete(result.id)) this.emit({type: 'tool_result', ...result});
  }

  get #mayAct(): boolean {
    return this.live && !this.stopping;
  }
}
