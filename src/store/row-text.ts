import {Refusal} from '../contract/errors.js';
import type {RowKeys} from '../contract/log.js';
import {isObject} from '../contract/object.js';
import type {NewRow, StoredRow} from './store.js';

/** The body of the row `r` with its borrowed field put back. */
export const wholeBody = (r: string): string => `iif(${r}.borrowed IS NULL, ${r}.body, json_set(
  ${r}.body,
  '$.' || ${r}.borrowed,
  (SELECT body FROM events WHERE seq = ${r}.stream) -> ('$.payload.' || ${r}.borrowed)))`;

/** The row `r` as one JSON text, which costs far less to bring into JavaScript than a dozen columns. */
export const rowText = (r: string): string => `'[' || json_array(
  ${r}.kind, ${r}.id, ${r}.project, ${r}.version, ${r}.stream, ${r}.changed,
  ${r}.state, ${r}.parent, ${r}.peer, ${r}.at, ${r}.borrowed) || ',' || ${wholeBody(r)} || ']'`;

/** For an event's or a row's text, which was JSON when it was stored. */
export function parseStored<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch {
    throw new Refusal('storage', 'The store holds a damaged event or row. Run `roundhouse verify` to find it.');
  }
}

type Optional = string | null;
type Columns = [string, string, string, number, number, number, Optional, Optional, Optional, Optional, Optional];

export function parseRow(text: string): StoredRow {
  const [columns, body] = parseStored<[Columns, unknown]>(text);
  const [kind, id, project, version, stream, changed, state, parent, peer, at, borrowed] = columns;
  const keys: RowKeys = {};
  if (state !== null) keys.state = state;
  if (parent !== null) keys.parent = parent;
  if (peer !== null) keys.peer = peer;
  if (at !== null) keys.at = at;
  if (isObject(body) && body.id === null) body.id = id;
  const row = {kind, id, project, version, stream, keys, body};
  return {row, changed, borrowed: borrowed ?? undefined, size: text.length};
}

/** A body that starts with its row's id has null in place of it. */
export function bodyText({row, text}: NewRow): string {
  const lead = `{"id":"${row.id}",`;
  const repeatsId = isObject(row.body) && row.body.id === row.id && text.startsWith(lead);
  return repeatsId ? `{"id":null,${text.slice(lead.length)}` : text;
}

/** In the table's order, with the place of the body's text in place of the body. */
export function columnsOf({row, changed, borrowed}: NewRow, at: number, length: number): unknown[] {
  const {kind, id, project, version, stream, keys} = row;
  return [
    kind,
    id,
    project,
    version,
    stream,
    changed,
    keys.state,
    keys.parent,
    keys.peer,
    keys.at,
    borrowed,
    at,
    length,
  ];
}
