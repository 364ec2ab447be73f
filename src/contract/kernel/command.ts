import {lazy} from '../schema.js';

export interface CommandSpec<Aggregate extends string, Fields> {
  readonly aggregate: Aggregate;
  /** The `event_type` of the one event that it appends. */
  readonly event: string;
  readonly summary: string;
  /** The body without its `type`. */
  readonly fields: () => Fields;
}

export function command<const Aggregate extends string, Fields>(
  aggregate: Aggregate,
  event: string,
  summary: string,
  fields: () => Fields,
): CommandSpec<Aggregate, Fields> {
  return {aggregate, event, summary, fields: lazy(fields)};
}
