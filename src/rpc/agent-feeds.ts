import {maxDeltaBytes} from '../contract/agent/content.js';
import type {AgentEvent} from '../contract/agent/events.js';
import {messageOf} from '../contract/errors.js';
import type {Result} from '../contract/methods.js';
import type {Fact, Feed} from '../ledger/ledger.js';
import {toEvent} from '../session/views/events.js';
import {toRecord} from '../session/views/records.js';
import type {Call, Context} from './handler.js';

/** A character takes at most 3 bytes for each unit of a string's length. */
const maxMergedLength = maxDeltaBytes / 3;
const envelopeBytes = 400;

function merge(earlier: AgentEvent, later: AgentEvent): AgentEvent | undefined {
  if (earlier.type === 'tool_execution_progress' && later.type === earlier.type) {
    return earlier.payload.toolCallId === later.payload.toolCallId ? later : undefined;
  }
  if (earlier.type !== 'message_delta' || later.type !== earlier.type) return undefined;
  const [first, second] = [earlier.payload, later.payload];
  if (first.messageId !== second.messageId || first.contentIndex !== second.contentIndex) return undefined;
  const text = first.delta.text + second.delta.text;
  return text.length > maxMergedLength ? undefined : {...later, payload: {...second, delta: {...second.delta, text}}};
}

function size({type, payload}: AgentEvent): number {
  if (type === 'tool_execution_progress') return envelopeBytes + Buffer.byteLength(payload.message);
  return envelopeBytes + (type === 'message_delta' ? Buffer.byteLength(payload.delta.text) : 0);
}

interface Start {
  /** Records follow this sequence of the log. */
  after: number;
  /** Events follow this one: history is told by records alone. */
  eventsAfter: number;
  /** While it gives a promise, nothing is sent. */
  gate?(): Promise<void> | undefined;
}

/** The sessions that one connection follows. */
export class AgentFeeds {
  readonly #feeds = new Map<string, {feed: Feed<AgentEvent>; stopLive(): void}>();
  #isClosed = false;

  constructor(private readonly context: Context) {
    context.onFlush(async () => {
      await Promise.all([...this.#feeds.keys()].map(sessionId => this.flushed(sessionId)));
    });
    context.onClose(() => {
      this.#isClosed = true;
      for (const sessionId of this.#feeds.keys()) this.leave(sessionId);
    });
  }

  /** Does nothing for a session that is followed already. */
  readonly follow = (sessionId: string, after: number): void => {
    if (!this.#feeds.has(sessionId)) this.#open(sessionId, {after, eventsAfter: after});
  };

  /** The feed starts at the moment of the text in flight, and the state is read after it, so nothing is missed. */
  async subscribe(sessionId: string, afterRecord: number | undefined, call: Call): Promise<Result<'agent/subscribe'>> {
    const {ledger, supervisor} = this.context;
    const {queries, changes, live} = supervisor;
    const after = afterRecord === undefined ? undefined : await queries.loggedAt(sessionId, afterRecord);
    await changes.caughtUp();
    let replied: Promise<void> | undefined = new Promise(resolve =>
      call.afterReply(() => {
        replied = undefined;
        resolve();
      }),
    );
    const {head} = ledger;
    const partial = live.partial(sessionId);
    this.leave(sessionId);
    this.#open(sessionId, {after: after ?? head, eventsAfter: head, gate: () => replied});
    try {
      return {state: await queries.state(sessionId), partial};
    } catch (error) {
      this.leave(sessionId);
      throw error;
    }
  }

  leave(sessionId: string): void {
    const followed = this.#feeds.get(sessionId);
    this.#feeds.delete(sessionId);
    followed?.stopLive();
    followed?.feed.close();
  }

  async flushed(sessionId: string): Promise<void> {
    await this.#feeds.get(sessionId)?.feed.flushed();
  }

  #open(sessionId: string, {after, eventsAfter, gate}: Start): void {
    if (this.#isClosed) return;
    const {ledger, supervisor, notify, congestion} = this.context;
    /** The rest of a message that has lost a delta would read as if it were whole. */
    let brokenMessage: string | undefined;
    const tell = (fact: Fact): void => {
      const record = toRecord(fact);
      if (record) notify('agent/record', record);
      const event = Number(fact.event.global_sequence) > eventsAfter && toEvent(fact);
      if (event) notify('agent/event', event);
    };
    const feed = ledger.follow<AgentEvent>({
      after,
      sessionId,
      deliver: facts => facts.forEach(tell),
      congestion: () => gate?.() ?? congestion(),
      // It stays listed, or the next command would follow the session again from beyond a gap.
      fail: error => supervisor.services.log(`Session ${sessionId} is no longer followed: ${messageOf(error)}`),
      live: {
        merge,
        size,
        deliver: event => {
          if (event.type !== 'message_delta' || event.payload.messageId !== brokenMessage) notify('agent/event', event);
        },
        lost: event => {
          if (event.type === 'message_delta') brokenMessage = event.payload.messageId;
        },
      },
    });
    this.#feeds.set(sessionId, {feed, stopLive: supervisor.live.listeners.add(sessionId, event => feed.offer(event))});
  }
}
