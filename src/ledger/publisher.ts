import type {Reads} from '../store/store.js';
import {fillContent, sessionOf, withContent} from './facts.js';
import {LogFeed} from './feed.js';
import type {Change, Fact, Feed, FeedOptions} from './ledger.js';

/** A fact, and the bytes of its event's JSON. */
export interface SizedFact {
  fact: Fact;
  size: number;
}

type Follower = Pick<LogFeed<unknown>, 'add' | 'addThrough' | 'close'>;

/** Past this many of other daemons' events, listeners are told of a gap. */
const maxCatchUp = 512;

/** What was committed stays committed, so a listener's fault must not reach the commit loop or other listeners. */
export function shielded(call: () => void): void {
  try {
    call();
  } catch (error) {
    console.error('roundhouse: a listener of the ledger failed:', error);
  }
}

/** Tells watchers and feeds what was committed, in order. */
export class Publisher {
  readonly #watchers = new Set<(change: Change) => void>();
  /** By session. The feeds of every event are under undefined. */
  readonly #feeds = new Map<string | undefined, Set<Follower>>();

  constructor(
    private readonly reads: Reads,
    public head: number,
  ) {}

  watch(listener: (change: Change) => void): () => void {
    this.#watchers.add(listener);
    return () => this.#watchers.delete(listener);
  }

  follow<Live>(options: FeedOptions<Live>): Feed<Live> {
    const {sessionId} = options;
    const peers = this.#feeds.get(sessionId) ?? new Set();
    const feed: LogFeed<Live> = new LogFeed(options, this.reads, () => {
      peers.delete(feed);
      if (peers.size === 0) this.#feeds.delete(sessionId);
    });
    this.#feeds.set(sessionId, peers.add(feed));
    feed.addThrough(this.head);
    return feed;
  }

  /** The facts must follow `head` without a gap. */
  publish(sized: readonly SizedFact[], local: boolean): void {
    this.head += sized.length;
    if (this.#feeds.size > 0) for (const {fact, size} of sized) this.#feed(fact, size);
    if (this.#watchers.size > 0) this.#tell({facts: sized.map(({fact}) => fact), local});
  }

  /** Publishes what other daemons committed, up to this sequence. */
  async catchUp(through: number): Promise<void> {
    const wanted = through - this.head <= maxCatchUp && this.#watchers.size + this.#feeds.size > 0;
    // After a failed read it is a gap, and whoever reads again meets the failure and can report it.
    const sized = wanted ? await this.#readMissed(through).catch(() => undefined) : undefined;
    if (sized) this.publish(sized, false);
    else this.skipTo(through);
  }

  /** Reads the content that facts name but that was stored earlier. False if it could not be read. */
  fill(facts: readonly Fact[]): Promise<boolean> {
    return fillContent(this.reads, facts).then(
      () => true,
      () => false,
    );
  }

  skipTo(through: number): void {
    this.head = through;
    for (const peers of this.#feeds.values()) for (const feed of peers) feed.addThrough(through);
    this.#tell({gap: true});
  }

  close(): void {
    this.#watchers.clear();
    for (const peers of this.#feeds.values()) for (const feed of peers) feed.close();
  }

  async #readMissed(through: number): Promise<SizedFact[] | undefined> {
    const page = await this.reads.facts(undefined, {after: this.head, through, limit: maxCatchUp});
    if (page.items.length !== through - this.head) return undefined;
    const {facts} = await withContent(this.reads, page);
    return facts.map((fact, index) => ({fact, size: page.items[index]?.length ?? 0}));
  }

  #feed(fact: Fact, size: number): void {
    for (const feed of this.#feeds.get(undefined) ?? []) feed.add({event: fact.event}, size);
    const session = sessionOf(fact.event);
    if (session !== undefined) for (const feed of this.#feeds.get(session) ?? []) feed.add(fact, size);
  }

  #tell(change: Change): void {
    for (const watcher of this.#watchers) shielded(() => watcher(change));
  }
}
