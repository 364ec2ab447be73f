import {type} from 'arktype';
import {EventEnvelope} from '../../contract/kernel/envelope.js';
import {isObject} from '../../contract/object.js';
import {decode, type Infer, lazy} from '../../contract/schema.js';

/** The lines of an exact export after the first, each told by a key that no other has. */
const lines = {
  event: lazy(() => type({hash: 'string', event: EventEnvelope()})),
  unreadable: lazy(() => type({sequence: 'number', unreadable: 'string'})),
  blob: lazy(() =>
    type({
      blob: {
        address: /^sha256:[\da-f]{64}$/,
        media_type: 'string > 0',
        size: 'number.integer >= 0',
        state: "'stored' | 'pruned' | 'shredded'",
        created_at: 'string',
        used_at: 'string',
      },
    }),
  ),
  bytes: lazy(() => type({bytes: 'string > 0'})),
  pin: lazy(() => type({pin: {address: 'string', holder: 'string'}})),
  end: lazy(() => type({end: {lines: 'number', head_hash: 'string'}})),
};

export type ExportLine = Infer<(typeof lines)[keyof typeof lines]>;

const schemas = Object.entries(lines);

export function readLine(text: string): ExportLine {
  const value: unknown = JSON.parse(text);
  const schema = isObject(value) && schemas.find(([key]) => key in value)?.[1];
  if (!schema) throw new Error('It is not a line of an export.');
  decode(schema, value);
  // The value as it was parsed, since an event's hash covers the order of its keys.
  return value as ExportLine;
}
