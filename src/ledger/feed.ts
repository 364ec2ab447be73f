import {type FactQuery, pageBytes, type Reads} from '../store/store.js';
import {bareFacts, withContent} from './facts.js';
import type {Fact, Feed, FeedOptions} from './ledger.js';

/** `through` stands for every fact up to that sequence, to be read from the store when its turn comes. */
type Entry<Live> =
  {facts: Fact[]; size: number} | {through: number} | {live: Live; size: number} | {flushed: () => void};

const maxQueueBytes = 16 * 2 ** 20;
const entryBytes = 100;
const pageFacts = 256;
const readRetries = 4;
const retryPauseMs = 100;

const sequenceOf = ({event}: Fact): number => Number(event.global_sequence);

/** One reader's place in the log. While it cannot keep up, facts wait in the store and not in memory. */
export class LogFeed<Live> implements Feed<Live> {
  #queue: Entry<Live>[] = [];
  #next = 0;
  #liveBytes = 0;
  #cursor: number;
  #state: 'idle' | 'delivering' | 'waiting' | 'closed' = 'idle';

  constructor(
    private readonly options: FeedOptions<Live>,
    private readonly reads: Reads,
    private readonly onClose: () => void,
  ) {
    this.#cursor = options.after;
  }

  /** `size` is about the bytes of the event's JSON. */
  add(fact: Fact, size: number): void {
    const last = this.#last();
    if (this.#state === 'waiting') this.addThrough(sequenceOf(fact));
    else if (last && 'facts' in last && last.facts.length < pageFacts && last.size + size <= pageBytes) {
      last.facts.push(fact);
      last.size += size;
    } else this.#push({facts: [fact], size});
  }

  addThrough(through: number): void {
    const last = this.#last();
    if (last && 'through' in last) last.through = through;
    else if (through > this.#cursor) this.#push({through});
  }

  offer(item: Live): void {
    const {live} = this.options;
    if (!live) return;
    const last = this.#last();
    const merged = last && 'live' in last ? live.merge(last.live, item) : undefined;
    const entry = {live: merged ?? item, size: live.size(merged ?? item) + entryBytes};
    if (merged !== undefined && last && 'live' in last) {
      this.#queue.pop();
      this.#liveBytes -= last.size;
    }
    this.#liveBytes += entry.size;
    this.#push(entry);
    if (this.#state === 'waiting' && this.#liveBytes > maxQueueBytes) this.#dropLive();
  }

  flushed(): Promise<void> {
    if (this.#state === 'idle' || this.#state === 'closed') return Promise.resolve();
    return new Promise(flushed => this.#push({flushed}));
  }

  close(): void {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    for (const entry of this.#takeAll()) if ('flushed' in entry) entry.flushed();
    this.onClose();
  }

  #last(): Entry<Live> | undefined {
    return this.#next < this.#queue.length ? this.#queue.at(-1) : undefined;
  }

  #takeAll(): Entry<Live>[] {
    const waiting = this.#queue.slice(this.#next);
    this.#queue = [];
    this.#next = 0;
    this.#liveBytes = 0;
    return waiting;
  }

  /** `shift` would copy a long queue each time. */
  #take(): Entry<Live> | undefined {
    const entry = this.#queue[this.#next++];
    if (this.#next * 2 >= this.#queue.length) {
      this.#queue = this.#queue.slice(this.#next);
      this.#next = 0;
    }
    return entry;
  }

  #push(entry: Entry<Live>): void {
    if (this.#state === 'closed') return;
    this.#queue.push(entry);
    if (this.#state !== 'idle') return;
    this.#state = 'delivering';
    queueMicrotask(() => this.#pump().catch(error => this.#fail(error)));
  }

  #dropLive(): void {
    for (const entry of this.#takeAll()) {
      if ('live' in entry) this.options.live?.lost(entry.live);
      else if ('through' in entry) this.addThrough(entry.through);
      else this.#push(entry);
    }
  }

  #fail(error: unknown): void {
    if (this.#state === 'closed') return;
    this.close();
    this.options.fail(error);
  }

  async #pump(): Promise<void> {
    while (this.#last()) {
      const congestion = this.options.congestion();
      if (congestion) {
        await this.#wait(congestion);
        continue;
      }
      const entry = this.#take();
      if (!entry) break;
      if ('through' in entry) await this.#wait(this.#readThrough(entry.through));
      else if ('facts' in entry) this.#deliver(entry.facts);
      else if ('flushed' in entry) entry.flushed();
      else {
        this.#liveBytes -= entry.size;
        this.options.live?.deliver(entry.live);
      }
    }
    if (this.#state !== 'closed') this.#state = 'idle';
  }

  async #wait(until: Promise<void>): Promise<void> {
    if (this.#state === 'delivering') this.#state = 'waiting';
    await until;
    if (this.#state === 'waiting') this.#state = 'delivering';
  }

  async #readThrough(through: number): Promise<void> {
    while (this.#cursor < through && this.#state !== 'closed') {
      const {facts, hasMore} = await this.#read({after: this.#cursor, through, limit: pageFacts});
      this.#deliver(facts);
      if (hasMore) await this.options.congestion();
      else this.#cursor = through;
    }
  }

  /** A passing fault must not end the feed: its reader may be waiting for the end of a run. */
  async #read(query: FactQuery, retriesLeft = readRetries): Promise<{facts: Fact[]; hasMore: boolean}> {
    const {reads, options} = this;
    try {
      if (options.sessionId === undefined) return bareFacts(await reads.events(query));
      return await withContent(reads, await reads.facts(options.sessionId, query));
    } catch (error) {
      if (retriesLeft === 0 || this.#state === 'closed') throw error;
      await new Promise(resolve => setTimeout(resolve, retryPauseMs));
      return this.#read(query, retriesLeft - 1);
    }
  }

  #deliver(facts: Fact[]): void {
    const fresh = facts.filter(fact => sequenceOf(fact) > this.#cursor);
    const last = fresh.at(-1);
    if (!last || this.#state === 'closed') return;
    this.#cursor = sequenceOf(last);
    this.options.deliver(fresh);
  }
}
