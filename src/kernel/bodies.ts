// What `evolve` builds rows from.
import {toUtc} from '../contract/kernel/time.js';
import type {LoggedEvent} from '../contract/log.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows} from './rule.js';

/** The row that an event changes. */
export function stored<Kind extends keyof KernelBodies>(
  rows: KernelRows,
  kind: Kind,
  event: LoggedEvent,
): KernelBodies[Kind] {
  const row = rows.get(kind, event.aggregate_id);
  if (!row) throw new Error(`Event ${event.global_sequence} changes a ${kind} that no earlier event made`);
  return row.body;
}

interface Stamps {
  version: number;
  updated_at: string;
}

export const created = (event: LoggedEvent): Stamps & {id: string; created_at: string} => ({
  id: event.aggregate_id,
  version: event.aggregate_version,
  created_at: event.appended_at,
  updated_at: event.appended_at,
});

export const updated = (event: LoggedEvent): Stamps => ({
  version: event.aggregate_version,
  updated_at: event.appended_at,
});

/** A copy of `body` with the changes that are given. Spreading them would let an absent one erase the stored value. */
export function merged<Body extends object>(body: Body, ...changes: NoInfer<Partial<Body>>[]): Body {
  const result = {...body};
  for (const change of changes) {
    for (const field in change) {
      const value = change[field];
      if (value !== undefined) Reflect.set(result, field, value);
    }
  }
  return result;
}

export const utcIfGiven = (time: string | undefined): string | undefined => time && toUtc(time);
