import {commands} from '../contract/kernel/commands.js';
import type {Actor, EventDraft, Origin} from '../contract/log.js';
import type {AggregateOf, Body, BodyType, Cause, KernelView} from './rule.js';

export const kernelActor: Actor = {kind: 'kernel'};
export const kernelOrigin: Origin = {system: 'gw'};

export const specs: Record<BodyType, {aggregate: AggregateOf<BodyType>; event: string}> = {
  ...commands,
  record_receipt: {aggregate: 'receipt', event: 'receipt_recorded'},
};

export function draft(cause: Cause, id: string, version: number, payload: Body): EventDraft {
  const {aggregate, event} = specs[payload.type];
  const drafted: EventDraft = {
    project_id: cause.project_id,
    aggregate_type: aggregate,
    aggregate_id: id,
    aggregate_version: version,
    event_type: event,
    occurred_at: cause.occurred_at,
    actor: cause.actor,
    origin: cause.origin,
    payload,
  };
  if (cause.causation_id !== undefined) drafted.causation_id = cause.causation_id;
  if (cause.correlation_id !== undefined) drafted.correlation_id = cause.correlation_id;
  return drafted;
}

/**
 * An id that the kernel chose may be wanted again, so repeats are `base#2`, `base#3` and so on. Gives the last that is
 * taken and the next that is free. Counting up one by one would make each repeat slower than the one before.
 */
export function repeatsOf(
  view: KernelView,
  kind: 'receipt' | 'attention_item',
  base: string,
): {last?: string; next: string} {
  const nth = (n: number): string => (n === 1 ? base : `${base}#${n}`);
  let taken = 0;
  let free = 1;
  while (view.get(kind, nth(free))) [taken, free] = [free, free * 2];
  while (free - taken > 1) {
    const middle = (taken + free) / 2;
    if (view.get(kind, nth(middle))) taken = middle;
    else free = middle;
  }
  return {last: taken === 0 ? undefined : nth(taken), next: nth(free)};
}
