import {Refusal} from '../contract/errors.js';
import type {EventDraft, LoggedEvent} from '../contract/log.js';
import {created, merged, stored, updated, utcIfGiven} from './bodies.js';
import {alreadyClosed, named} from './checks.js';
import {draft, kernelActor, kernelOrigin} from './drafts.js';
import {type Holders, type KernelBodies, lookupId} from './rows.js';
import type {Bodies, KernelRows, KernelView, Rules, Scene} from './rule.js';

type Lease = KernelBodies['lease'];
type Claim = Pick<Lease, 'mode' | 'scope' | 'repo' | 'path'>;

function resourceOf({scope, repo, path}: Claim): string | undefined {
  return (scope ?? repo ?? path) === undefined ? undefined : lookupId(scope, repo, path);
}

/** The holders that a claim cannot share the resource with. */
function rivalsOf(claim: Claim, view: KernelView): Holders | undefined {
  const resource = resourceOf(claim);
  const holders = resource === undefined ? undefined : view.get('lease_holders', resource)?.body;
  return holders?.mode === 'shared' && claim.mode === 'shared' ? undefined : holders;
}

const overdue = (holders: Holders | undefined, now: string): string[] =>
  holders?.timed.filter(holder => holder.expires_at <= now).map(holder => holder.id) ?? [];

function checkFree(claim: Bodies['acquire_lease'], _: unknown, {view, now}: Scene): void {
  const rivals = rivalsOf(claim, view);
  const live = (rivals?.count ?? 0) - overdue(rivals, now).length;
  if (!rivals || live === 0) return;
  const {mode, newest, timed} = rivals;
  if (mode === 'shared') {
    throw new Refusal('lease_conflict', `The resource is shared by ${live} held lease(s)`, {mode, holders: live});
  }
  const detail = {mode, holders: live, lease_id: newest, expires_at: timed[0]?.expires_at};
  throw new Refusal('lease_conflict', `The resource is held exclusively by ${named('lease', newest)}`, detail);
}

/** The kernel's own expiry of an overdue lease. Nothing vouches for the attempts under it any more. */
function lapse({view, now}: Scene, id: string): EventDraft[] {
  const lease = view.get('lease', id);
  if (!lease) return [];
  const cause = {project_id: lease.project, actor: kernelActor, origin: kernelOrigin, occurred_at: now};
  const orphans = (view.get('lease_attempts', id)?.body.ids ?? []).map(attempt_id => {
    const expected_version = view.get('attempt', attempt_id)?.version ?? 0;
    const body = {type: 'transition_attempt', attempt_id, to: 'unknown', expected_version} as const;
    return draft(cause, attempt_id, expected_version + 1, body);
  });
  const expiry = draft(cause, id, lease.version + 1, {
    type: 'expire_lease',
    lease_id: id,
    expected_version: lease.version,
  });
  return [expiry, ...orphans];
}

const checkHeld = (to: Lease['state']) => (_: unknown, lease: Lease | undefined) => {
  if (lease && lease.state !== 'held') throw alreadyClosed('lease', lease.id, lease.state, to);
};

/** `joined` is the change in the number of the resource's holders. */
function put(rows: KernelRows, lease: Lease, joined: -1 | 0 | 1): void {
  const {id, mode, state, holder} = lease;
  const expires_at = state === 'held' ? lease.expires_at : undefined;
  rows.put('lease', id, lease, {state, parent: lease.scope, peer: holder, at: expires_at});

  const resource = resourceOf(lease);
  if (resource === undefined) return;
  const before = rows.get('lease_holders', resource)?.body;
  const count = (before?.count ?? 0) + joined;
  const timed = before?.timed.filter(other => other.id !== id) ?? [];
  if (expires_at) timed.push({id, expires_at});
  if (count > 0) rows.put('lease_holders', resource, {mode, newest: id, count, timed});
  else rows.remove('lease_holders', resource);
}

const changed = (rows: KernelRows, event: LoggedEvent, fields: Partial<Lease>): Lease =>
  merged(stored(rows, 'lease', event), updated(event), fields);

export const leaseRules: Rules<'acquire_lease' | 'renew_lease' | 'release_lease' | 'expire_lease'> = {
  acquire_lease: {
    mode: 'creates',
    check: checkFree,
    // Leaving overdue rivals to the sweep would show two holders until it ran, and let the old one renew.
    companions: (claim, _, scene) => overdue(rivalsOf(claim, scene.view), scene.now).flatMap(id => lapse(scene, id)),
    evolve(rows, event) {
      const {type, lease_id, ...fields} = event.payload;
      const fence_token = event.global_sequence;
      const lease: Lease = {...created(event), state: 'held', ...fields, fence_token, dirty: false, unpushed: false};
      put(rows, merged(lease, {expires_at: utcIfGiven(fields.expires_at)}), 1);
    },
  },
  renew_lease: {
    mode: 'changes',
    check: checkHeld('held'),
    evolve(rows, event) {
      const expires_at = utcIfGiven(event.payload.expires_at);
      put(rows, changed(rows, event, {heartbeat_at: event.appended_at, expires_at}), 0);
    },
  },
  release_lease: {
    mode: 'changes',
    check: checkHeld('released'),
    evolve(rows, event) {
      put(rows, changed(rows, event, {state: 'released', disposition: event.payload.disposition}), -1);
    },
  },
  expire_lease: {
    mode: 'changes',
    check: checkHeld('expired'),
    evolve: (rows, event) => put(rows, changed(rows, event, {state: 'expired'}), -1),
  },
};
