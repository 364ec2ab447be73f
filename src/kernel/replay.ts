import {isDeepStrictEqual} from 'node:util';
import {Refusal} from '../contract/errors.js';
import type {CommandEnvelope} from '../contract/kernel/envelope.js';
import type {LoggedEvent} from '../contract/log.js';
import type {Address} from './address.js';
import {sameActor} from './authority.js';
import {named} from './checks.js';
import {isKernelAggregate} from './evolve.js';
import type {KernelView} from './rule.js';

/** JSON writes -0 as 0, so comparing the values as they are would tell a retry from its own stored original. */
const asStored = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

const isOn = (event: LoggedEvent, {kind, id}: Address): boolean =>
  event.aggregate_type === kind && event.aggregate_id === id;

function differenceOf(event: LoggedEvent, envelope: CommandEnvelope, address: Address): string | undefined {
  if (event.project_id !== envelope.project_id) return 'project';
  if (!isOn(event, address)) return 'aggregate';
  if (!sameActor(event.actor, envelope.actor)) return 'actor';
  return isDeepStrictEqual(asStored(event.payload), asStored(envelope.payload)) ? undefined : 'body';
}

/** The event of the command that this envelope repeats, if its key has been used. Any other use is refused. */
export function originalOf(view: KernelView, envelope: CommandEnvelope, address: Address): LoggedEvent | undefined {
  const {idempotency_key: key, project_id} = envelope;
  const uses = view
    .eventsWithKey(key)
    .filter(
      event => (event.project_id === project_id && isKernelAggregate(event.aggregate_type)) || isOn(event, address),
    );
  for (const event of uses) {
    const difference = differenceOf(event, envelope, address);
    if (!difference) continue;
    const use = `${named('event', event.event_id)}, whose ${difference} differs`;
    throw new Refusal('idempotency_conflict', `${named('idempotency_key', key)} was used for ${use}; use a new key`);
  }
  return uses[0];
}
