import type {Connection} from './connection.js';
import {type Condition, type PageQuery, readPage, type TextItem} from './pages.js';
import type {EventQuery, FactQuery, Page} from './store.js';

const inAggregate = 'stream = (SELECT stream FROM rows WHERE kind = ? AND id = ? AND version > 0)';

// Steps from kind to kind along the index, since an id alone cannot be looked up in it.
const inAnyAggregate = `stream IN (
  WITH RECURSIVE kinds (name) AS (
    SELECT min(kind) FROM rows
    UNION ALL SELECT (SELECT min(kind) FROM rows WHERE kind > name) FROM kinds WHERE name IS NOT NULL)
  SELECT stream FROM kinds CROSS JOIN rows ON kind = name AND id = ? WHERE version > 0)`;

const eventSize = 'octet_length(t.body)';

const factSize = `${eventSize} + iif(t.kind != 'session', 0, coalesce(
  (SELECT size FROM blobs WHERE address = t.body ->> '$.payload.content' AND state = 'stored'), 0))`;

async function readTexts(
  reader: Connection,
  query: Omit<PageQuery<TextItem>, 'table' | 'columns'>,
): Promise<Page<string>> {
  const {items, hasMore} = await readPage<TextItem>(reader, {...query, table: 'events', columns: 't.body AS text'});
  return {items: items.map(({text}) => text), hasMore};
}

function aggregateFilter({aggregateType, aggregateId}: EventQuery): Condition {
  if (aggregateId === undefined) return ['kind = ?', aggregateType];
  return aggregateType === undefined ? [inAnyAggregate, aggregateId] : [inAggregate, aggregateType, aggregateId];
}

export function readEvents(reader: Connection, query: EventQuery): Promise<Page<string>> {
  return readTexts(reader, {
    where: last => [['seq > ?', last?.number ?? query.after ?? 0], ['seq <= ?', query.through], aggregateFilter(query)],
    order: 'seq',
    size: eventSize,
    limit: query.limit,
  });
}

export function readFacts(reader: Connection, sessionId: string | undefined, query: FactQuery): Promise<Page<string>> {
  const {after = 0, through, fromRecord, toRecord, types, limit} = query;
  const byRecord = fromRecord !== undefined || toRecord !== undefined;
  return readTexts(reader, {
    index: byRecord ? 'events_by_record' : undefined,
    where: last => [
      [inAggregate, 'session', sessionId],
      ['seq > ?', last?.number ?? after],
      ['seq <= ?', through],
      last
        ? ['record > (SELECT record FROM events WHERE seq = ?)', byRecord ? last.number : undefined]
        : ['record >= ?', byRecord ? (fromRecord ?? 0) : undefined],
      ['record <= ?', toRecord],
      ["t.body ->> 'event_type' IN (SELECT value FROM json_each(?))", types && JSON.stringify(types)],
    ],
    order: byRecord ? 'record' : 'seq',
    size: factSize,
    limit,
  });
}
