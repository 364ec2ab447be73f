import type {Refusal} from '../contract/errors.js';
import type {CommandEnvelope} from '../contract/kernel/envelope.js';
import type {EventDraft, LoggedEvent, Row, View} from '../contract/log.js';
import type {Author, Guard, TrustedCommand} from '../kernel/decide.js';
import type {KernelBodies} from '../kernel/rows.js';
import type {SessionBodies} from '../session/rows.js';
import type {EventQuery, FactQuery, RowQuery, Tip} from '../store/store.js';

export type {EventQuery, FactQuery, RowQuery, Tip};

export type Bodies = KernelBodies & SessionBodies;

/** `json` is the event's text. */
export type Submitted = {event: LoggedEvent; json: string; replayed: boolean} | {refusal: Refusal};

/** One atomic step. It may be run more than once, so it has no effects but through this object. A throw undoes it alone. */
export interface Transaction extends View<Bodies> {
  /** The commit's clock, as toISOString. It becomes `appended_at`. */
  readonly now: string;
  /** The sequence of the newest event, this step's included. */
  readonly head: number;
  /** A client's command, already decoded. Throws a Refusal; one that leaves a trail is returned, so the trail commits. */
  submit(envelope: CommandEnvelope, guard?: Guard): Submitted;
  /** The daemon's own command: kernel's decideTrusted, then append. Throws a Refusal. Returns the command's own event. */
  command(author: Author, body: TrustedCommand): LoggedEvent;
  /** Appends a fact that is not the kernel's, and evolves rows with session's evolveSession. */
  append(draft: EventDraft): LoggedEvent;
  /** Stores the daemon's own content, which gc may prune, and returns its address. Storing it again renews it, also after a shred. */
  putBlob(content: string | Buffer, mediaType: string): string;
  /** Runs once the step is on disk, in its place: after the events appended so far are published, before the rest. */
  afterCommit(effect: () => void): void;
}

/**
 * An event with the text of the blob that `payload.content` names, if it is a session fact that names one.
 * `content` is undefined when it names none, or the blob was pruned or shredded.
 * A session fact that is a Tea record has the record's sequence in `payload.record` (a number, from 0): the store indexes it.
 */
export interface Fact<Payload = unknown> {
  event: LoggedEvent<Payload>;
  content?: string;
}

/** What was committed, here or by another daemon. `gap`: too much to tell, so read again whatever you depend on. */
export type Change = {facts: readonly Fact[]; local: boolean} | {gap: true};

export interface FeedOptions<Live> {
  /** A global sequence. Everything later is delivered once, in order: history from the store, then live. */
  after: number;
  /** Only this session's facts, with their content. Otherwise every event, without. */
  sessionId?: string;
  deliver(facts: readonly Fact[]): void;
  /** Undefined while the reader keeps up; otherwise a promise of its draining. Nothing is delivered meanwhile. */
  congestion(): Promise<void> | undefined;
  /** The store could not be read. The feed has closed. */
  fail(error: unknown): void;
  /** Items that are never stored, delivered in their place among the facts. */
  live?: {
    deliver(item: Live): void;
    /** One item that stands for both, if they can be merged. Tried while they wait in the queue. */
    merge(earlier: Live, later: Live): Live | undefined;
    size(item: Live): number;
    /** The queue passed 16 MiB, so it was dropped: this item is lost, and the facts will be read from the cursor. */
    lost(item: Live): void;
  };
}

export interface Feed<Live> {
  offer(item: Live): void;
  /** Resolves once everything committed or offered so far was delivered, or the feed closed. */
  flushed(): Promise<void>;
  close(): void;
}

export interface BlobDescriptor {
  address: string;
  media_type: string;
  byte_size: string;
  kek_id: string;
  created_at: string;
  pinned: boolean;
  tombstoned: boolean;
}

/** Writes take effect in the order given. Every call rejects with a Refusal. Addresses must be well formed. */
export interface Blobs {
  /** Returns the upload's id. */
  begin(mediaType: string, byteSize: bigint): Promise<string>;
  chunk(uploadId: string, sequence: number, bytes: Buffer): Promise<void>;
  commit(uploadId: string, address: string): Promise<{descriptor: BlobDescriptor; deduplicated: boolean}>;
  abort(uploadId: string): Promise<void>;
  /** Clamped to 1 MiB and to the end. */
  read(address: string, offset: number, length: number): Promise<Buffer>;
  stat(address: string): Promise<BlobDescriptor>;
  pin(address: string, evidenceId?: string): Promise<BlobDescriptor>;
  /** Without an evidence id, removes every pin. */
  unpin(address: string, evidenceId?: string): Promise<BlobDescriptor>;
  shred(address: string): Promise<BlobDescriptor>;
}

export interface Ledger {
  /** This daemon's id. It holds the lock of this name from before its first `claim` resolves until `close`. */
  readonly daemon: string;
  /** The real path of the store's folder. */
  readonly folder: string;
  /** The newest sequence that has been published to watchers and feeds. */
  readonly head: number;
  /**
   * Steps take effect, and settle, in the order given. One that writes nothing is still checked against a head read
   * after it was given, so it serves as a consistent read of rows. Rejects with what the step threw, or Refusal `storage`.
   */
  run<T>(step: (tx: Transaction) => T): Promise<T>;
  /** Reads never wait for the write lock. */
  row<Kind extends keyof Bodies & string>(kind: Kind, id: string): Promise<Row<Bodies[Kind]> | undefined>;
  /** Cut at `limit` and at 2 MiB, always keeping one. */
  rows<Kind extends keyof Bodies & string>(
    kind: Kind,
    query: RowQuery,
  ): Promise<{rows: Row<Bodies[Kind]>[]; next?: string}>;
  /** Ascending. Cut at `limit` and at 2 MiB of events and content, always keeping one. */
  facts(sessionId: string, query: FactQuery): Promise<{facts: Fact[]; hasMore: boolean}>;
  /** Ascending. Cut at `limit` and at 2 MiB, keeping one unless `limit` is 0. `head` is read with them, or later. */
  events(query: EventQuery): Promise<{events: LoggedEvent[]; hasMore: boolean; head: number}>;
  /** The newest event on disk. Sequences start at 1 and have no gaps, so `sequence` is also the count of events. */
  tip(): Promise<Tip>;
  readonly blobs: Blobs;
  /** A whole blob as text; undefined if it is unknown, pruned or shredded. */
  text(address: string): Promise<string | undefined>;
  /** Called in commit order. Returns the way to stop. */
  watch(listener: (change: Change) => void): () => void;
  /** A commit costs nothing for the feeds of other sessions. */
  follow<Live = never>(options: FeedOptions<Live>): Feed<Live>;
  /** Takes this daemon's lock, once. Steps given after the call wait for it, and fail with `storage` if it fails. */
  claim(): Promise<void>;
  /** Whether that daemon still holds its lock. A paused one does. Clears away a dead one's files. */
  isAlive(daemon: string): Promise<boolean>;
  /** Lets steps in flight settle (at most `withinMs` if given), checkpoints the WAL and releases the lock. */
  close(withinMs?: number): Promise<void>;
}
