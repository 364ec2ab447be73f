import type {Projections} from '../contract/kernel/projections.js';

export interface Holders {
  mode: Projections['lease']['mode'];
  /** The lease that changed last, which is the holder when the mode is exclusive. */
  newest: string;
  count: number;
  /** The holders that can fall due. The rest are only counted, so that any number of them cost the same. */
  timed: {id: string; expires_at: string}[];
}

/** Rows that let a rule about many rows be decided by looking up one. No client reads them. */
interface Lookups {
  /** The one row `singleton`. Its version is the store's phase: 1 sealed, 2 active. */
  kernel: {cutover_id?: string};
  /** By scope, repo and path. */
  lease_holders: Holders;
  /** By lease: its attempts that may have a process, and so become unknown if it lapses. */
  lease_attempts: {ids: string[]};
  /** By project, grantee and scope: how many unrevoked `stop` grants end at each time. */
  stop_grants: {ends: {at: string; grants: number}[]};
  /** By kind and subject. */
  open_attention: {id: string};
  /** By repo and path. */
  live_worktree: {id: string};
  /** By command, until it has its outcome. */
  command_targets: {targets: string[]};
  /** By attempt. The row's `stream` says when it was canceled. */
  cancellation: Record<string, never>;
}

export type KernelBodies = Projections & Lookups;

/** The id of a lookup row. Joining the parts with a separator would let different parts give one id. */
export const lookupId = (...parts: (string | undefined)[]): string => JSON.stringify(parts);
