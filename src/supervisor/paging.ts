import type {Row} from '../contract/log.js';
import type {Bodies, Ledger, RowQuery} from '../ledger/ledger.js';

const limit = 256;

/** Every row that matches, a page at a time. */
export async function* everyRow<Kind extends keyof Bodies>(
  ledger: Ledger,
  kind: Kind,
  query: Omit<RowQuery, 'limit' | 'cursor'>,
): AsyncGenerator<Row<Bodies[Kind]>[]> {
  let cursor: string | undefined;
  do {
    const {rows, next} = await ledger.rows(kind, {...query, cursor, limit});
    yield rows;
    cursor = next;
  } while (cursor !== undefined);
}
