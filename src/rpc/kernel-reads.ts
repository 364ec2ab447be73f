import {closedStates, commonFilters, filters, Where} from '../contract/kernel/filters.js';
import type {AnyRecord, ProjectionKind} from '../contract/kernel/projections.js';
import {defaultPageLength, maxPageLength, type readMethods} from '../contract/kernel/read-methods.js';
import {invalid} from '../contract/kernel/refusals.js';
import {checkStorable, decodeFields} from '../contract/kernel/strict.js';
import type {Row} from '../contract/log.js';
import {missing} from '../kernel/checks.js';
import {contractVersion, genesisEventId, publicRevision} from '../kernel/genesis.js';
import type {RowQuery} from '../ledger/ledger.js';
import type {Context, Handlers} from './handler.js';

/** A u64 as a position. Rounding is harmless, because nothing lies beyond 2^53. */
export const toPosition = (u64 = '0'): number => Math.min(Number(u64), Number.MAX_SAFE_INTEGER);

const recordOf = (kind: ProjectionKind, row: Row): AnyRecord => ({projection_type: kind, [kind]: row.body});

function keysOf(kind: ProjectionKind, where: Where): Omit<RowQuery, 'limit'> {
  const indexes = new Map(Object.entries({...filters[kind], ...commonFilters}));
  const keys: Record<string, string | undefined> = {};
  for (const [field, value] of Object.entries(where)) {
    const index = indexes.get(field);
    if (!index)
      throw invalid(`where.${field} does not apply to ${kind}, which takes ${[...indexes.keys()].join(', ')}`);
    const flagged = value ? 'open' : closedStates[kind];
    const key = typeof value === 'string' ? value : flagged;
    if ((keys[index] ?? key) !== key) throw invalid(`where.${field} contradicts another field of where`);
    keys[index] = key;
  }
  return keys;
}

export function readHandlers({ledger}: Context): Handlers<typeof readMethods> {
  async function phase(): Promise<{sealed: boolean; watermark: string; hash: string}> {
    const {sequence, hash} = await ledger.tip();
    // Nothing but activation can follow genesis, so one read gives both, and they cannot disagree.
    return {sealed: sequence === 1, watermark: String(sequence), hash};
  }

  return {
    'kernel/health': async () => ({type: 'health', ready: true, sealed: (await phase()).sealed}),
    'kernel/watermark': async () => ({type: 'watermark', watermark: (await phase()).watermark}),
    async 'kernel/status'() {
      const {sealed, watermark, hash} = await phase();
      const contract = {contract_version: contractVersion, public_revision: publicRevision};
      return {type: 'status', sealed, watermark, head_hash: hash, ...contract};
    },
    async 'kernel/verify_sealed'() {
      const {sealed, watermark} = await phase();
      const genesis = {genesis_event_id: genesisEventId, genesis_watermark: '1'};
      return {type: 'sealed_verification', sealed, ...genesis, event_count: watermark};
    },
    async 'kernel/get_projection'({projection, id}) {
      checkStorable({id});
      const row = await ledger.row(projection, id);
      if (!row) throw missing(projection, id);
      return {type: 'projection', record: recordOf(projection, row)};
    },
    async 'kernel/list_projection'({projection, cursor, limit: wanted = defaultPageLength}, _call, raw) {
      // From the params as sent: with its null dropped, `resolved_at: null` would match every row without a word.
      const where = decodeFields(Where, Object(raw).where ?? {});
      checkStorable({where, cursor});
      const limit = Math.min(Math.max(wanted, 1), maxPageLength);
      const {rows, next} = await ledger.rows(projection, {...keysOf(projection, where), cursor, limit});
      const records = rows.map(row => recordOf(projection, row));
      return {type: 'projection_page', records, next_cursor: next ?? rows[limit - 1]?.id};
    },
    async 'kernel/read_events'({cursor, limit, aggregate_type, aggregate_id}) {
      checkStorable({aggregate_type, aggregate_id});
      const {events, head} = await ledger.events({
        after: toPosition(cursor),
        aggregateType: aggregate_type,
        aggregateId: aggregate_id,
        limit: Math.min(limit, maxPageLength),
      });
      return {type: 'events', events, cursor: events.at(-1)?.global_sequence, watermark: String(head)};
    },
  };
}
