// The three aggregates that are written whole: evidence, ingested records and checkpoints.
import {Refusal} from '../contract/errors.js';
import type {Rules} from './rule.js';

export const recordRules: Rules<'record_evidence' | 'ingest_record' | 'write_orchestrator_checkpoint'> = {
  record_evidence: {
    mode: 'creates',
    evolve(rows, event) {
      const {type, evidence_id: id, ...fields} = event.payload;
      rows.put('evidence', id, {id, ...fields, created_at: event.appended_at}, {peer: fields.kind});
    },
  },
  ingest_record: {
    mode: 'creates',
    evolve(rows, event) {
      const {type, ...fields} = event.payload;
      const {aggregate_id: id, actor: ingested_by, global_sequence: event_seq, appended_at: ingested_at} = event;
      rows.put('ingested_record', id, {id, ...fields, ingested_by, event_seq, ingested_at}, {peer: fields.kind});
    },
  },
  write_orchestrator_checkpoint: {
    mode: 'replaces',
    admit({checkpoint: {seq}}, last) {
      if (!last || BigInt(seq) > BigInt(last.seq)) return;
      const message = `checkpoint.seq must be above the stored ${last.seq}, not ${seq}`;
      throw new Refusal('stale_version', message, {actual: last.seq, presented: seq});
    },
    evolve: (rows, event) => rows.put('orchestrator_checkpoint', event.aggregate_id, event.payload.checkpoint),
  },
};
