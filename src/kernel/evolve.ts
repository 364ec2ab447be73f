import type {LoggedEvent} from '../contract/log.js';
import {specs} from './drafts.js';
import {genesisType, singleton} from './genesis.js';
import type {Body, KernelRows} from './rule.js';
import {rules} from './rules.js';

const aggregates = new Set<string>(Object.values(specs).map(spec => spec.aggregate));

export const isKernelAggregate = (type: string): boolean => aggregates.has(type);

/** Brings the rows up to date with one event of a kernel aggregate. */
export function evolveKernel(rows: KernelRows, event: LoggedEvent): void {
  if (event.event_type === genesisType) {
    rows.put('kernel', singleton, {});
    return;
  }
  const decided = event as LoggedEvent<Body>;
  const {type} = decided.payload;
  if (!Object.hasOwn(rules, type)) throw new Error(`Event ${event.global_sequence} holds no kernel command`);
  rules[type].evolve(rows, decided);
}
