import {Refusal} from '../contract/errors.js';
import {type AttemptState, isLivenessFlip, livenessProducer, machines} from '../contract/kernel/machines.js';
import {invalid} from '../contract/kernel/refusals.js';
import type {LoggedEvent} from '../contract/log.js';
import {created, stored, updated} from './bodies.js';
import {checkEdge, checkNotEnded, referenced} from './checks.js';
import {receiptDrafts} from './receipt.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

type Attempt = KernelBodies['attempt'];

function put(rows: KernelRows, attempt: Attempt): void {
  rows.put('attempt', attempt.id, attempt, {
    state: attempt.state,
    parent: attempt.task_id,
    peer: attempt.worktree_lease_id,
  });
}

function change(rows: KernelRows, event: LoggedEvent, fields?: Partial<Attempt>): void {
  put(rows, {...stored(rows, 'attempt', event), ...updated(event), ...fields});
}

const mayHaveProcess = (state: AttemptState): boolean => machines.attempt[state].includes('unknown');

function trackOnLease(rows: KernelRows, {id, state, worktree_lease_id: lease}: Attempt, to: AttemptState): void {
  if (lease === undefined || mayHaveProcess(state) === mayHaveProcess(to)) return;
  const before = rows.get('lease_attempts', lease)?.body.ids ?? [];
  const ids = mayHaveProcess(to) ? [...before, id] : before.filter(other => other !== id);
  if (ids.length > 0) rows.put('lease_attempts', lease, {ids});
  else rows.remove('lease_attempts', lease);
}

export const attemptRules: Rules<
  | 'create_attempt'
  | 'transition_attempt'
  | 'update_budget'
  | 'record_attempt_outcome'
  | 'record_round'
  | 'record_finding'
> = {
  create_attempt: {
    mode: 'creates',
    check(command, _, scene) {
      const task = referenced(scene, 'task_id', 'task', command.task_id);
      referenced(scene, 'worktree_lease_id', 'lease', command.worktree_lease_id);
      checkNotEnded('task_id', machines.task, task);
    },
    evolve(rows, event) {
      const {type, attempt_id, ...fields} = event.payload;
      put(rows, {...created(event), state: 'queued', ...fields});
    },
  },
  transition_attempt: {
    mode: 'changes',
    admit({to, receipt_id}, attempt, {cause}) {
      if (attempt && isLivenessFlip(attempt.state, to) && (cause.actor.kind !== livenessProducer || !receipt_id)) {
        const needs = `an actor of kind ${livenessProducer} and a receipt_id`;
        throw new Refusal('authority', `Moving an attempt from ${attempt.state} to ${to} takes ${needs}`);
      }
      checkEdge(machines.attempt, attempt, to);
    },
    check({to, receipt_id}, attempt) {
      if (attempt && receipt_id !== undefined && !isLivenessFlip(attempt.state, to)) {
        throw invalid('receipt_id must be left out, except between running and blocked');
      }
    },
    companions({attempt_id, to, receipt_id}, attempt, scene) {
      if (receipt_id === undefined) return [];
      const flip = {action: 'state_flip', subject_type: 'attempt', subject_id: attempt_id, from: attempt?.state, to};
      return receiptDrafts(scene, receipt_id, flip);
    },
    evolve(rows, event) {
      const {to} = event.payload;
      const attempt = stored(rows, 'attempt', event);
      trackOnLease(rows, attempt, to);
      if (to === 'canceled') rows.put('cancellation', attempt.id, {});
      put(rows, {...attempt, ...updated(event), state: to});
    },
  },
  update_budget: {mode: 'changes', evolve: (rows, event) => change(rows, event, {budget: event.payload.budget})},
  record_attempt_outcome: {
    mode: 'changes',
    evolve(rows, event) {
      const {type, attempt_id, expected_version, ...outcome} = event.payload;
      change(rows, event, outcome);
    },
  },
  record_round: {mode: 'changes', evolve: (rows, event) => change(rows, event)},
  record_finding: {mode: 'changes', evolve: (rows, event) => change(rows, event)},
};
