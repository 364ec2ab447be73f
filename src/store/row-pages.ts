import {Refusal} from '../contract/errors.js';
import type {Row} from '../contract/log.js';
import type {Connection} from './connection.js';
import {type Condition, readPage, type TextItem} from './pages.js';
import {parseRow, rowText} from './row-text.js';
import type {RowQuery} from './store.js';

interface Order {
  sql: string;
  cursor(row: Row): string;
  after(cursor: string): Condition;
}

/** A cursor of two keys is the first, a space, and the id. */
function splitCursor(cursor: string): [string, string] {
  const space = cursor.indexOf(' ');
  if (space < 0) throw new Refusal('validation', 'cursor must be one that an earlier page gave.');
  return [cursor.slice(0, space), cursor.slice(space + 1)];
}

const orders: Record<NonNullable<RowQuery['order']>, Order> = {
  id: {sql: 'id', cursor: row => row.id, after: cursor => ['id > ?', cursor]},
  newest: {
    sql: 'at DESC, id',
    cursor: row => `${row.keys.at} ${row.id}`,
    after(cursor) {
      const [at, id] = splitCursor(cursor);
      return ['at <= ? AND (at < ? OR id > ?)', at, at, id];
    },
  },
};

/** The narrowest first. Left to itself, SQLite would often scan a whole kind to save a sort. */
function indexFor({peer, parent, state, since, dueBy, order, project = 'default'}: RowQuery): string {
  if (peer !== undefined) return 'rows_by_peer';
  if (parent !== undefined) return 'rows_by_parent';
  if (state !== undefined) return 'rows_by_state';
  if (since !== undefined || dueBy !== undefined || order === 'newest') return 'rows_by_at';
  return project === 'default' ? 'rows_by_id' : 'rows_by_project';
}

function filters(kind: string, query: RowQuery): Condition[] {
  return [
    [query.order === 'newest' ? 'kind = ? AND at IS NOT NULL' : 'kind = ?', kind],
    ['state = ?', query.state],
    ['parent = ?', query.parent],
    ['peer = ?', query.peer],
    // A partial index serves only a query that repeats its condition.
    [query.project === 'default' ? 'project = ?' : "project = ? AND project != 'default'", query.project],
    ['at >= ?', query.since],
    ['at <= ?', query.dueBy],
    ['substr(id, -length(?)) = ?', query.idSuffix, query.idSuffix],
  ];
}

const rowSize = `octet_length(t.body)
  + iif(t.borrowed IS NULL, 0, (SELECT octet_length(body) FROM events WHERE seq = t.stream))`;

export async function readRows(
  reader: Connection,
  kind: string,
  query: RowQuery,
): Promise<{rows: Row[]; next?: string}> {
  const order = orders[query.order ?? 'id'];
  const {items, hasMore} = await readPage<TextItem>(reader, {
    table: 'rows',
    index: indexFor(query),
    where(last) {
      const cursor = last ? order.cursor(parseRow(last.text).row) : query.cursor;
      return cursor === undefined ? filters(kind, query) : [...filters(kind, query), order.after(cursor)];
    },
    order: order.sql,
    size: rowSize,
    columns: `${rowText('t')} AS text`,
    limit: query.limit,
  });
  const rows = items.map(({text}) => parseRow(text).row);
  const last = rows.at(-1);
  return hasMore && last ? {rows, next: order.cursor(last)} : {rows};
}
