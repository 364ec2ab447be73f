import type {AgentEvent} from '../contract/agent/events.js';
import type {SessionFact} from '../session/facts.js';
import {Listeners} from './listeners.js';

export interface PartialMessage {
  messageId: string;
  text: string;
  thinking?: string;
}

/** The events that are never stored, on their way to this daemon's clients. */
export class Live {
  readonly listeners = new Listeners<AgentEvent>();
  readonly #partials = new Map<string, PartialMessage>();

  /** What the deltas so far have said of the message in flight. */
  partial(sessionId: string): PartialMessage | undefined {
    const partial = this.#partials.get(sessionId);
    return partial && {...partial};
  }

  offer(event: AgentEvent): void {
    const {sessionId} = event;
    if (event.type === 'model_retry_scheduled') this.#partials.delete(sessionId);
    if (event.type === 'message_delta') {
      const {messageId, delta} = event.payload;
      const known = this.#partials.get(sessionId);
      const partial = known?.messageId === messageId ? known : {messageId, text: ''};
      const field = delta.type === 'text_delta' ? 'text' : 'thinking';
      partial[field] = (partial[field] ?? '') + delta.text;
      this.#partials.set(sessionId, partial);
    }
    this.listeners.tell(sessionId, event);
  }

  notice({aggregate_id: sessionId, event_type: type, payload}: SessionFact): void {
    const isWhole = type === 'message_committed' && payload.message.id === this.#partials.get(sessionId)?.messageId;
    if (isWhole || type === 'run_finished') this.#partials.delete(sessionId);
  }
}
