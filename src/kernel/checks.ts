// The refusals that several aggregates share.
import {Refusal} from '../contract/errors.js';
import {isTerminal, type Machine} from '../contract/kernel/machines.js';
import type {ProjectionKind} from '../contract/kernel/projections.js';
import {invalid, quoted} from '../contract/kernel/refusals.js';
import type {KernelBodies} from './rows.js';
import type {Scene} from './rule.js';

/** How a message names a row. */
export const named = (kind: string, id: string): string => `${kind} ${quoted(id)}`;

export const missing = (kind: string, id: string): Refusal =>
  new Refusal('not_found', `${named(kind, id)} does not exist`);

/** `current` is undefined when there is no row, which a later check reports. */
export function checkEdge<State extends string>(
  machine: Machine<State>,
  current: {id: string; state: State} | undefined,
  to: State,
): void {
  if (!current || machine[current.state].includes(to)) return;
  const from = current.state;
  const ways = isTerminal(machine, from) ? `${from} is final` : `it can become ${machine[from].join(' or ')}`;
  throw new Refusal('illegal_edge', `${quoted(current.id)} cannot go from ${from} to ${to}; ${ways}`, {from, to});
}

export const alreadyClosed = (kind: string, id: string, from: string, to = from): Refusal =>
  new Refusal('illegal_edge', `${named(kind, id)} is already ${from}`, {from, to});

/** The row that a field refers to, if the field is given. It must exist, in the command's own project. */
export function referenced<Kind extends ProjectionKind>(
  {view, cause}: Scene,
  field: string,
  kind: Kind,
  id: string | undefined,
): KernelBodies[Kind] | undefined {
  if (id === undefined) return undefined;
  const row = view.get(kind, id);
  if (!row) throw new Refusal('not_found', `${field}: ${named(kind, id)} does not exist`);
  if (row.project !== cause.project_id) {
    throw invalid(`${field}: ${named(kind, id)} belongs to ${named('project', row.project)}`);
  }
  return row.body;
}

export function checkNotEnded<State extends string>(
  field: string,
  machine: Machine<State>,
  parent: {id: string; state: State} | undefined,
): void {
  if (parent && isTerminal(machine, parent.state)) {
    throw invalid(`${named(field, parent.id)} has ended (${parent.state}) and takes no new work`);
  }
}
