import {randomUUID} from 'node:crypto';
import {realpathSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import type {LoggedEvent, Row} from '../contract/log.js';
import {genesis} from '../kernel/genesis.js';
import {openStore} from '../store/open.js';
import type {EventQuery, FactQuery, RowQuery, Store, Tip} from '../store/store.js';
import {Bell} from './bell.js';
import {BlobService} from './blobs.js';
import {parseEvent, withContent} from './facts.js';
import type {Bodies, Change, Fact, Feed, FeedOptions, Ledger, Transaction} from './ledger.js';
import {CommitLoop} from './loop.js';
import {Presence} from './presence.js';
import {Publisher} from './publisher.js';
import {settle} from './settle.js';

export interface LedgerOptions {
  folder: string;
  /** A new store waits for `activate_kernel`. */
  sealed?: boolean;
  now?: () => Date;
  /** The rest are for simulations: the daemon's id, and a store that may wrap the real one. */
  daemon?: string;
  store?: Store;
}

type Kind = keyof Bodies & string;

class StoredLedger implements Ledger {
  readonly daemon: string;
  readonly folder: string;
  readonly blobs: BlobService;
  readonly #loop: CommitLoop;
  readonly #publisher: Publisher;
  readonly #presence: Presence;
  readonly #bell: Bell;
  #claim: Promise<void> | undefined;
  #looking = false;
  #closing: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    {folder, now = () => new Date(), daemon = randomUUID()}: LedgerOptions,
  ) {
    this.daemon = daemon;
    this.folder = realpathSync(folder);
    this.blobs = new BlobService(store.blobs, now, () => this.run(() => {}));
    this.#publisher = new Publisher(store.reads, store.openedAt.sequence);
    this.#presence = new Presence(join(folder, 'daemons'), daemon);
    this.#bell = new Bell(join(folder, 'bell'), daemon, () => this.#look());
    this.#loop = new CommitLoop({
      log: store.log,
      tip: store.openedAt,
      now,
      settle: batch => {
        if (batch.draft.head > batch.draft.base) this.#bell.ring();
        return settle(this.#publisher, batch);
      },
    });
  }

  get head(): number {
    return this.#publisher.head;
  }

  run<T>(step: (tx: Transaction) => T): Promise<T> {
    return this.#loop.run(step);
  }

  row<K extends Kind>(kind: K, id: string): Promise<Row<Bodies[K]> | undefined> {
    return this.store.reads.row(kind, id) as Promise<Row<Bodies[K]> | undefined>;
  }

  rows<K extends Kind>(kind: K, query: RowQuery): Promise<{rows: Row<Bodies[K]>[]; next?: string}> {
    return this.store.reads.rows(kind, query) as Promise<{rows: Row<Bodies[K]>[]; next?: string}>;
  }

  async facts(sessionId: string, query: FactQuery): Promise<{facts: Fact[]; hasMore: boolean}> {
    return withContent(this.store.reads, await this.store.reads.facts(sessionId, query));
  }

  async events(query: EventQuery): Promise<{events: LoggedEvent[]; hasMore: boolean; head: number}> {
    const {items, hasMore} = await this.store.reads.events(query);
    return {events: items.map(parseEvent), hasMore, head: (await this.tip()).sequence};
  }

  tip(): Promise<Tip> {
    return this.store.reads.tip();
  }

  async text(address: string): Promise<string | undefined> {
    return (await this.store.reads.contents([address])).get(address)?.toString();
  }

  watch(listener: (change: Change) => void): () => void {
    return this.#publisher.watch(listener);
  }

  follow<Live = never>(options: FeedOptions<Live>): Feed<Live> {
    return this.#publisher.follow(options);
  }

  claim(): Promise<void> {
    if (!this.#claim) {
      this.#claim = this.#presence.claim();
      this.#claim.catch(() => {
        this.#claim = undefined;
      });
      this.#loop.holdUntil(this.#claim);
    }
    return this.#claim;
  }

  isAlive(daemon: string): Promise<boolean> {
    return this.#presence.isAlive(daemon);
  }

  close(withinMs?: number): Promise<void> {
    this.#closing ??= this.#close(withinMs);
    return this.#closing;
  }

  async #close(withinMs: number | undefined): Promise<void> {
    this.#bell.close();
    const idle = Promise.all([this.#loop.idle(), this.blobs.idle()]);
    await (withinMs === undefined ? idle : Promise.race([idle, sleep(withinMs, undefined, {ref: false})]));
    this.#publisher.close();
    await this.store.close();
    await this.#presence.release();
  }

  /** An empty step reads the head, and so publishes what other daemons committed. */
  #look(): void {
    if (this.#looking) return;
    this.#looking = true;
    const begin = () => {
      this.#looking = false;
    };
    this.#loop.run(begin).catch(begin);
  }
}

/** Opens the store in `folder`, and makes it if need be. Rejects with the Refusal `storage`, naming the file. */
export async function openLedger(options: LedgerOptions): Promise<Ledger> {
  const store = options.store ?? (await openStore(options.folder));
  const ledger = new StoredLedger(store, options);
  if (store.openedAt.sequence > 0) return ledger;
  try {
    await ledger.run(tx => {
      if (tx.head === 0) for (const draft of genesis(tx.now, options.sealed)) tx.append(draft);
    });
  } catch (error) {
    await ledger.close();
    throw error;
  }
  return ledger;
}
