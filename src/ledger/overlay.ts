import type {LoggedEvent, Row, RowKeys, RowWriter} from '../contract/log.js';
import {isObject} from '../contract/schema.js';
import type {NewRow, StoredRow} from '../store/store.js';
import {rowKey} from './cache.js';
import type {Knowledge} from './knowledge.js';
import type {Bodies} from './ledger.js';

type Kind = keyof Bodies & string;

export interface Written {
  kind: string;
  id: string;
  /** Undefined if the row was removed. */
  row: NewRow | undefined;
}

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

/** The rows that a batch has written, over what the store holds. A step's writes can be undone. */
export class Overlay implements RowWriter<Bodies> {
  readonly written = new Map<string, Written>();
  #undo: [key: string, before: Written | undefined][] = [];
  #cause: {event: LoggedEvent; sequence: number; length: number} | undefined;

  constructor(private readonly known: Knowledge) {}

  /** Names the event whose rows are about to be written, and the length of its JSON. */
  causedBy(event: LoggedEvent, sequence: number, length: number): void {
    this.#cause = {event, sequence, length};
  }

  find(kind: string, id: string, key = rowKey(kind, id)): StoredRow | undefined {
    const written = this.written.get(key);
    return written ? written.row : this.known.row(key, kind, id);
  }

  get<K extends Kind>(kind: K, id: string): Row<Bodies[K]> | undefined {
    return this.find(kind, id)?.row as Row<Bodies[K]> | undefined;
  }

  put<K extends Kind>(kind: K, id: string, body: Bodies[K], keys: RowKeys = {}): void {
    if (!this.#cause) throw new Error('A row can only be written by an event.');
    const {event, sequence, length} = this.#cause;
    const key = rowKey(kind, id);
    const isOwn = kind === event.aggregate_type && id === event.aggregate_id;
    const before = isOwn && event.aggregate_version === 1 ? undefined : this.find(kind, id, key);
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
    this.#write(key, {kind, id, row: {row, changed: sequence, borrowed, size, text: ''}});
  }

  remove(kind: Kind, id: string): void {
    this.#write(rowKey(kind, id), {kind, id, row: undefined});
  }

  keepStep(): void {
    if (this.#undo.length > 0) this.#undo = [];
  }

  undoStep(): void {
    for (const [key, before] of this.#undo.reverse()) {
      if (before) this.written.set(key, before);
      else this.written.delete(key);
    }
    this.#undo = [];
  }

  /** Rows are turned into text last, so that one written many times in a batch is serialised once. */
  changes(): {rows: NewRow[]; removed: [string, string][]} {
    const rows: NewRow[] = [];
    const removed: [string, string][] = [];
    for (const {kind, id, row} of this.written.values()) {
      if (!row) removed.push([kind, id]);
      else {
        const {body} = row.row;
        row.text = JSON.stringify(row.borrowed && isObject(body) ? {...body, [row.borrowed]: null} : body);
        row.size = Math.max(row.size, row.text.length);
        rows.push(row);
      }
    }
    return {rows, removed};
  }

  #write(key: string, written: Written): void {
    this.#undo.push([key, this.written.get(key)]);
    this.written.set(key, written);
  }
}
