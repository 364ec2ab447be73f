import type {Row} from '../contract/log.js';
import type {BlobTable} from './blobs.js';

export const pageBytes = 2 * 2 ** 20;
/** The most that one part of a blob holds. */
export const partBytes = 2 ** 20;

/** The newest event's sequence and hash: 0 and no text for an empty log. */
export interface Tip {
  sequence: number;
  hash: string;
}

export interface RowQuery {
  state?: string;
  parent?: string;
  peer?: string;
  project?: string;
  /** Bounds on `keys.at`, inclusive. */
  since?: string;
  dueBy?: string;
  idSuffix?: string;
  /** `id` (default): ascending bytes. `newest`: `keys.at` descending, then id. */
  order?: 'id' | 'newest';
  /** The `next` of the page before. For order `id` it is the last id. */
  cursor?: string;
  limit: number;
}

export interface FactQuery {
  /** By global sequence (exclusive, inclusive): every fact of the session. */
  after?: number;
  through?: number;
  /** Or by record number (both inclusive): only records. */
  fromRecord?: number;
  toRecord?: number;
  /** Only these event types. */
  types?: readonly string[];
  limit: number;
}

export interface EventQuery {
  /** By global sequence (exclusive, inclusive). */
  after?: number;
  through?: number;
  aggregateType?: string;
  /** Without a type, every aggregate of this id. */
  aggregateId?: string;
  limit: number;
}

export interface StoredRow {
  row: Row;
  /** The sequence of the event that last wrote it. */
  changed: number;
  /** A large field that is not stored twice: it is read from the payload of the event that made the row. */
  borrowed?: string;
  /** About how long its text is. */
  size: number;
}

export interface NewRow extends StoredRow {
  /** The body as JSON, with null in place of the borrowed field. */
  text: string;
  /** What it changes of the stored row's place in the indexes. */
  moves: 'nothing' | 'state' | 'keys';
}

export interface NewEvent {
  sequence: number;
  stream: number;
  kind: string;
  key?: string;
  record?: number;
  /** The whole envelope as JSON. */
  text: string;
}

export interface NewBlob {
  address: string;
  mediaType: string;
  bytes: Buffer;
}

/** What a decision took the store to hold: each row's `changed` (0 if absent), and each key's count of events. */
export interface Beliefs {
  rows: [kind: string, id: string, changed: number][];
  keys: [key: string, count: number][];
}

/** The truth about each belief that was wrong, all as of `tip`. */
export interface Corrections {
  tip: Tip;
  rows: [kind: string, id: string, stored: StoredRow | undefined][];
  keys: [key: string, events: string[]][];
}

export interface Commit {
  base: Tip;
  beliefs: Beliefs;
  now: string;
  events: NewEvent[];
  rows: NewRow[];
  removed: [kind: string, id: string][];
  blobs: NewBlob[];
  pins: [address: string, holder: string][];
}

export interface Writer {
  check(beliefs: Beliefs): Promise<Corrections>;
  /** All or nothing. `stale`: the tip is not `base`, or a belief is wrong. `busy`: another process is writing. */
  commit(commit: Commit): Promise<Tip | 'stale' | 'busy'>;
}

/** What the commit loop needs. */
export interface Log extends Writer {
  /** Waits for the write lock, for as long as it takes. What `work` committed is on disk when this resolves. */
  locked<T>(work: (writer: Writer) => Promise<T>): Promise<T>;
}

export interface Page<Item> {
  items: Item[];
  hasMore: boolean;
}

/** These never wait for the write lock. Events are given as JSON. */
export interface Reads {
  tip(): Promise<Tip>;
  row(kind: string, id: string): Promise<Row | undefined>;
  rows(kind: string, query: RowQuery): Promise<{rows: Row[]; next?: string}>;
  events(query: EventQuery): Promise<Page<string>>;
  /** The page's bound counts the content that the events name. Without a session, every event. */
  facts(sessionId: string | undefined, query: FactQuery): Promise<Page<string>>;
  /** Leaves out what is unknown, pruned or shredded. */
  contents(addresses: readonly string[]): Promise<Map<string, Buffer>>;
}

/** Whatever fails here rejects with the Refusal `storage`. */
export interface Store {
  /** The tip when the store was opened. */
  readonly openedAt: Tip;
  readonly log: Log;
  readonly reads: Reads;
  readonly blobs: BlobTable;
  /** Ends every wait for the lock. */
  close(): Promise<void>;
}
