import {emptyTip, tipQuery} from './check.js';
import type {Connection} from './connection.js';
import {readEvents, readFacts} from './event-pages.js';
import {readRows} from './row-pages.js';
import {parseRow, rowText} from './row-text.js';
import type {Reads, Tip} from './store.js';

const rowQuery = `SELECT ${rowText('r')} AS text FROM rows r WHERE kind = ? AND id = ?`;

async function readContents(reader: Connection, addresses: readonly string[]): Promise<Map<string, Buffer>> {
  const parts = await reader.all<{address: string; start: number | null; size: number; bytes: Buffer | null}>(
    `SELECT address, size, start, bytes FROM json_each(?) wanted CROSS JOIN blobs b ON address = wanted.value
     LEFT JOIN parts ON blob = b.id WHERE state = 'stored'`,
    [JSON.stringify([...new Set(addresses)])],
  );
  const contents = new Map<string, Buffer>();
  for (const {address, size, start, bytes} of parts) {
    const whole = contents.get(address) ?? (bytes?.length === size ? bytes : Buffer.alloc(size));
    if (whole !== bytes) bytes?.copy(whole, start ?? 0);
    contents.set(address, whole);
  }
  return contents;
}

export const readsOf = (reader: Connection): Reads => ({
  tip: async () => (await reader.all<Tip>(tipQuery))[0] ?? emptyTip,
  async row(kind, id) {
    const [found] = await reader.all<{text: string}>(rowQuery, [kind, id]);
    return found && parseRow(found.text).row;
  },
  rows: (kind, query) => readRows(reader, kind, query),
  events: query => readEvents(reader, query),
  facts: (sessionId, query) => readFacts(reader, sessionId, query),
  contents: addresses => readContents(reader, addresses),
});
