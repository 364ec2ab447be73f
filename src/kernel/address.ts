// Which aggregate a command is for, and whether its envelope agrees.
import type {CommandEnvelope} from '../contract/kernel/envelope.js';
import {invalid} from '../contract/kernel/refusals.js';
import {named} from './checks.js';
import {specs} from './drafts.js';
import {activationKey, singleton} from './genesis.js';
import type {AggregateOf, Body, BodyType} from './rule.js';

export interface Address {
  kind: AggregateOf<BodyType>;
  id: string;
}

export function addressOf(body: Pick<Body, 'type'>): Address {
  const kind = specs[body.type].aggregate;
  if (kind === 'kernel') return {kind, id: singleton};
  if (kind === 'orchestrator_checkpoint') return {kind, id: Reflect.get(body, 'checkpoint').orchestrator_id};
  return {kind, id: Reflect.get(body, `${kind}_id`)};
}

function checkAgreement({payload, project_id, idempotency_key}: CommandEnvelope): void {
  if (payload.type === 'create_task' && (payload.project ?? project_id) !== project_id) {
    throw invalid(`project must be left out, or equal the envelope's ${named('project_id', project_id)}`);
  }
  if (payload.type === 'activate_kernel' && idempotency_key !== activationKey(payload.cutover_id)) {
    throw invalid(`An activation must have the ${named('idempotency_key', activationKey(payload.cutover_id))}`);
  }
}

export function checkedAddress(envelope: CommandEnvelope): Address {
  const {payload, project_id, idempotency_key, target_aggregate_type, target_aggregate_id} = envelope;
  const address: Address =
    payload.type === 'ingest_record'
      ? {kind: 'ingested_record', id: `ingest:${project_id}:${idempotency_key}`}
      : addressOf(payload);
  const {kind, id} = address;
  if ((target_aggregate_type ?? kind) !== kind) throw invalid(`target_aggregate_type must be left out, or ${kind}`);
  if ((target_aggregate_id ?? id) !== id) {
    throw invalid(`target_aggregate_id must be left out, or that of ${named(kind, id)}`);
  }
  checkAgreement(envelope);
  return address;
}
