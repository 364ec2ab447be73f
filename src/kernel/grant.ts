import type {LoggedEvent} from '../contract/log.js';
import {merged, stored, utcIfGiven} from './bodies.js';
import {alreadyClosed} from './checks.js';
import {type KernelBodies, lookupId} from './rows.js';
import type {KernelRows, Rules, Scene} from './rule.js';

type Grant = KernelBodies['authority_grant'];

/** The one action class that the kernel itself enforces. */
export const stop = 'stop';

/** Sorts after every time. */
const never = 'never';

const grantsId = (project: string, {grantee, scope}: Pick<Grant, 'grantee' | 'scope'>): string =>
  lookupId(project, grantee.kind, grantee.id, scope);

/** A grant must outlast both clocks: by `issued_at` alone, back-dating a command would revive an expired grant. */
export function mayStop({view, cause, now}: Scene, commandId: string): boolean {
  return [undefined, commandId].some(scope => {
    const ends = view.get('stop_grants', grantsId(cause.project_id, {grantee: cause.actor, scope}))?.body.ends;
    return ends?.some(({at}) => at > now && at > cause.occurred_at);
  });
}

/** Grants that have expired are dropped from the count, so that it does not grow with history. */
function count(rows: KernelRows, grant: Grant, event: LoggedEvent): void {
  const id = grantsId(event.project_id, grant);
  const at = grant.expires_at ?? never;
  const before = rows.get('stop_grants', id)?.body.ends ?? [];
  const grants = (before.find(end => end.at === at)?.grants ?? 0) + (grant.revoked_at ? -1 : 1);
  const ends = before.filter(end => end.at !== at && end.at > event.appended_at);
  if (grants > 0 && at > event.appended_at) ends.push({at, grants});
  if (ends.length > 0) rows.put('stop_grants', id, {ends});
  else rows.remove('stop_grants', id);
}

function put(rows: KernelRows, grant: Grant, event: LoggedEvent): void {
  const state = grant.revoked_at ? 'revoked' : 'open';
  rows.put('authority_grant', grant.id, grant, {state, parent: grant.scope, peer: grant.action_class});
  if (grant.action_class === stop) count(rows, grant, event);
}

export const grantRules: Rules<'grant_authority' | 'revoke_authority'> = {
  grant_authority: {
    mode: 'creates',
    evolve(rows, event) {
      const {type, authority_grant_id: id, ...fields} = event.payload;
      const grant: Grant = {id, ...fields, granted_at: event.appended_at};
      put(rows, merged(grant, {expires_at: utcIfGiven(fields.expires_at)}), event);
    },
  },
  revoke_authority: {
    mode: 'changes',
    check(_, grant) {
      if (grant?.revoked_at) throw alreadyClosed('authority_grant', grant.id, 'revoked');
    },
    evolve(rows, event) {
      const revocation = {revoked_at: event.appended_at, revoke_reason: event.payload.reason};
      put(rows, merged(stored(rows, 'authority_grant', event), revocation), event);
    },
  },
};
