// The store's own aggregate: its first event, its seal and its activation.
import {Refusal} from '../contract/errors.js';
import type {EventDraft} from '../contract/log.js';
import {named} from './checks.js';
import {draft, kernelActor, kernelOrigin} from './drafts.js';
import type {KernelView, Rules} from './rule.js';

export const singleton = 'singleton';
export const systemProject = 'system';
export const genesisType = 'kernel_initialized';
export const genesisEventId = `kernel:${singleton}:1`;
export const contractVersion = 1;

/** Names the contract that this kernel keeps: the SHA-1 of the text `roundhouse kernel contract 1`. */
export const publicRevision = '132883ff8b0778b31c520ad3584d12fd7367e7a4';

const sha256OfNothing = 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855';

export const activationKey = (cutoverId: string): string => `kernel_activated:${cutoverId}`;

/** The first events of a new store. */
export function genesis(now: string, sealed = false): EventDraft[] {
  const cause = {project_id: systemProject, actor: kernelActor, origin: kernelOrigin, occurred_at: now};
  const initialized = {
    ...cause,
    aggregate_type: 'kernel',
    aggregate_id: singleton,
    aggregate_version: 1,
    event_type: genesisType,
    idempotency_key: `${genesisType}:v1`,
    payload: {contract_version: contractVersion, public_revision: publicRevision},
  };
  if (sealed) return [initialized];
  const body = {type: 'activate_kernel', cutover_id: 'fresh', archive_manifest_sha256: sha256OfNothing} as const;
  return [initialized, {...draft(cause, singleton, 2, body), idempotency_key: activationKey(body.cutover_id)}];
}

export function checkUnsealed(view: KernelView, type: string): void {
  const kernel = view.get('kernel', singleton);
  if (kernel && (kernel.version > 1 || type === 'activate_kernel')) return;
  throw new Refusal('sealed', 'The store is sealed; open it with activate_kernel');
}

export const kernelRules: Rules<'activate_kernel'> = {
  activate_kernel: {
    mode: 'changes',
    admit(_, kernel) {
      const cutover = kernel?.cutover_id;
      if (cutover === undefined) return;
      const message = `The store is already active, by ${named('cutover_id', cutover)}`;
      throw new Refusal('already_active', message, {activated_cutover_id: cutover});
    },
    evolve: (rows, {payload}) => rows.put('kernel', singleton, {cutover_id: payload.cutover_id}),
  },
};
