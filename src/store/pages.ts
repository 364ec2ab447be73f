import type {Connection} from './connection.js';
import type {Parameter} from './sqlite.js';
import {type Page, pageBytes} from './store.js';

/** A condition and its parameters. It is left out if one of them is undefined. */
export type Condition = [text: string, ...parameters: Parameter[]];

/** A query over the table `t`. */
export interface PageQuery {
  table: 'events' | 'rows';
  index?: string;
  /** The conditions for what comes after this item, or for the page's start. */
  where(last: Item | undefined): Condition[];
  order: string;
  size: string;
  text: string;
  limit: number;
}

export interface Item {
  /** The rowid. */
  number: number;
  size: number;
  text: string;
}

/** Sizes are read a chunk at a time: a limit of 65,536 would otherwise scan far past what fits in a page. */
const chunkItems = 1024;

function readChunk(reader: Connection, query: PageQuery, last: Item | undefined, count: number, room: number) {
  const {table, index, order, size, text} = query;
  const conditions = query.where(last).filter(condition => !condition.includes(undefined));
  return reader.all<Item>(
    `SELECT number, size, (SELECT ${text} FROM ${table} t WHERE t.rowid = sized.number) AS text FROM (
       SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS earlier FROM (
         SELECT t.rowid AS number, ${size} AS size FROM ${table} t ${index ? `INDEXED BY ${index}` : ''}
         WHERE ${conditions.map(([condition]) => condition).join(' AND ')} ORDER BY ${order} LIMIT ?)) sized
     WHERE earlier <= ?`,
    [...conditions.flatMap(([, ...parameters]) => parameters), count, Math.max(room, 0)],
  );
}

/** Cut at the limit and at `pageBytes`, though one item is kept whatever its size. */
export async function readPage(reader: Connection, query: PageQuery): Promise<Page<Item>> {
  const items: Item[] = [];
  let room = pageBytes;
  for (;;) {
    const count = Math.min(query.limit + 1 - items.length, chunkItems);
    const chunk = await readChunk(reader, query, items.at(-1), count, room);
    for (const item of chunk) {
      if (items.length === query.limit || (item.size > room && items.length > 0)) return {items, hasMore: true};
      items.push(item);
      room -= item.size;
    }
    if (chunk.length === 0 || (chunk.length < count && room >= 0)) return {items, hasMore: false};
  }
}
