import type {LoggedEvent, Row, RowKeys, RowWriter} from '../contract/log.js';
import {isObject} from '../contract/object.js';
import type {NewRow, StoredRow} from '../store/store.js';
import type {Knowledge, Slot} from './knowledge.js';
import type {Bodies} from './ledger.js';

type Kind = keyof Bodies & string;

/** An event this long may carry a field that is worth keeping only once. */
const longEvent = 900;
const longField = 256;

const isLong = (value: unknown): boolean =>
  typeof value === 'string'
    ? value.length >= longField
    : typeof value === 'object' && JSON.stringify(value).length >= longField;

function fieldToBorrow(body: unknown, {payload}: LoggedEvent, eventLength: number): string | undefined {
  if (eventLength < longEvent || !isObject(body) || !isObject(payload)) return undefined;
  return Object.keys(payload).find(
    field => body[field] === payload[field] && /^\w+$/.test(field) && isLong(body[field]),
  );
}

function stillBorrowed({borrowed, row}: StoredRow, body: unknown): string | undefined {
  return borrowed && isObject(body) && isObject(row.body) && body[borrowed] === row.body[borrowed]
    ? borrowed
    : undefined;
}

function movesFrom(stored: Row | undefined, {project, keys}: Row): NewRow['moves'] {
  const old = stored?.project === project ? stored.keys : undefined;
  if (!old || old.parent !== keys.parent || old.peer !== keys.peer || old.at !== keys.at) return 'keys';
  return old.state === keys.state ? 'nothing' : 'state';
}

function finished(written: NewRow, stored: StoredRow | undefined): NewRow {
  const {row, borrowed} = written;
  written.moves = movesFrom(stored?.row, row);
  written.text = JSON.stringify(borrowed && isObject(row.body) ? {...row.body, [borrowed]: null} : row.body);
  written.size = Math.max(written.size, written.text.length);
  return written;
}

/** The rows that a batch has written, over what the store holds. A step's writes can be undone. */
export class Overlay implements RowWriter<Bodies> {
  /** Null for a row that was removed. */
  readonly written = new Map<Slot, NewRow | null>();
  readonly #undo: {slot: Slot; before: NewRow | null | undefined}[] = [];
  #cause: {event: LoggedEvent; sequence: number; length: number} | undefined;

  constructor(private readonly known: Knowledge) {}

  /** Names the event whose rows are about to be written, and the length of its JSON. */
  causedBy(event: LoggedEvent, sequence: number, length: number): void {
    this.#cause = {event, sequence, length};
  }

  find(kind: string, id: string): StoredRow | undefined {
    return this.#read(this.known.slot(kind, id));
  }

  get<K extends Kind>(kind: K, id: string): Row<Bodies[K]> | undefined {
    return this.find(kind, id)?.row as Row<Bodies[K]> | undefined;
  }

  put<K extends Kind>(kind: K, id: string, body: Bodies[K], keys: RowKeys = {}): void {
    if (!this.#cause) throw new Error('A row can only be written by an event.');
    const {event, sequence, length} = this.#cause;
    const slot = this.known.slot(kind, id);
    const isOwn = kind === event.aggregate_type && id === event.aggregate_id;
    const before = isOwn && event.aggregate_version === 1 ? undefined : this.#read(slot);
    const row = {
      kind,
      id,
      project: before?.row.project ?? event.project_id,
      version: isOwn ? event.aggregate_version : (before?.row.version ?? 0),
      stream: before?.row.stream ?? sequence,
      keys,
      body,
    };
    const borrowed = before ? stillBorrowed(before, body) : fieldToBorrow(body, event, length);
    const size = borrowed ? (before?.size ?? length) : 0;
    this.#write(slot, {row, changed: sequence, borrowed, size, text: '', moves: 'keys'});
  }

  remove(kind: Kind, id: string): void {
    this.#write(this.known.slot(kind, id), null);
  }

  get writeCount(): number {
    return this.#undo.length;
  }

  undoTo(writeCount: number): void {
    for (const {slot, before} of this.#undo.splice(writeCount).reverse()) {
      if (before === undefined) this.written.delete(slot);
      else this.written.set(slot, before);
    }
  }

  /** Rows are turned into text last, so that one written many times in a batch is serialised once. */
  changes(): {rows: NewRow[]; removed: [string, string][]} {
    const rows: NewRow[] = [];
    const removed: [string, string][] = [];
    this.written.forEach((row, {kind, id, stored}) => {
      if (row) rows.push(finished(row, stored));
      else removed.push([kind, id]);
    });
    return {rows, removed};
  }

  #read(slot: Slot): StoredRow | undefined {
    const written = this.written.get(slot);
    return written === undefined ? this.known.read(slot) : (written ?? undefined);
  }

  #write(slot: Slot, row: NewRow | null): void {
    this.#undo.push({slot, before: this.written.get(slot)});
    this.written.set(slot, row);
  }
}
