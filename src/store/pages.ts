import type {Connection} from './connection.js';
import type {Parameter} from './sqlite.js';
import {type Page, pageBytes} from './store.js';

/** A condition and its parameters. It is left out if one of them is undefined. */
export type Condition = [text: string, ...parameters: Parameter[]];

export interface Sized {
  /** The rowid. */
  number: number;
  size: number;
}

export interface TextItem extends Sized {
  text: string;
}

/** A query over the table `t`. */
export interface PageQuery<Item> {
  table: 'events' | 'rows' | 'blobs' | 'parts';
  index?: string;
  /** The conditions for what comes after this item, or for the start. */
  where(last: Item | undefined): Condition[];
  order: string;
  size: string;
  columns: string;
  limit: number;
}

/** Sizes are read a chunk at a time: a limit of 65,536 would otherwise scan far past what fits in a page. */
const chunkItems = 1024;

/** Up to `count` items, ending with the first that takes their size past `room`. */
function readChunk<Item>(
  reader: Connection,
  query: PageQuery<Item>,
  last: Item | undefined,
  count: number,
  room: number,
): Promise<Item[]> {
  const {table, index, order, size, columns} = query;
  const conditions = query.where(last).filter(condition => !condition.includes(undefined));
  return reader.all<Item>(
    `SELECT sized.number, sized.size, ${columns} FROM (
       SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS earlier FROM (
         SELECT t.rowid AS number, ${size} AS size FROM main.${table} t ${index ? `INDEXED BY ${index}` : ''}
         WHERE ${conditions.map(([condition]) => condition).join(' AND ')} ORDER BY ${order} LIMIT ?)
     ) sized CROSS JOIN main.${table} t ON t.rowid = sized.number WHERE earlier <= ?`,
    [...conditions.flatMap(([, ...parameters]) => parameters), count, Math.max(room, 0)],
  );
}

/** Cut at the limit and at `pageBytes`, though one item is kept whatever its size. */
export async function readPage<Item extends Sized>(reader: Connection, query: PageQuery<Item>): Promise<Page<Item>> {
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

/** Everything that the query finds. Each chunk is read while the one before is being used. */
export async function* scan<Item>(reader: Connection, query: PageQuery<Item>): AsyncGenerator<Item[]> {
  let chunk = await readChunk(reader, query, undefined, query.limit, pageBytes);
  while (chunk.length > 0) {
    const next = readChunk(reader, query, chunk.at(-1), query.limit, pageBytes);
    // Its failure is met below, unless the caller has stopped by then.
    next.catch(() => {});
    yield chunk;
    chunk = await next;
  }
}
