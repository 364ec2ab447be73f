import {created, merged, stored, updated} from './bodies.js';
import {referenced} from './checks.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

function put(rows: KernelRows, gate: KernelBodies['gate']): void {
  rows.put('gate', gate.id, gate, {state: gate.verdict, parent: gate.attempt_id});
}

export const gateRules: Rules<'open_gate' | 'decide_gate'> = {
  open_gate: {
    mode: 'creates',
    check: ({attempt_id}, _, scene) => referenced(scene, 'attempt_id', 'attempt', attempt_id),
    evolve(rows, event) {
      const {type, gate_id, ...fields} = event.payload;
      put(rows, {...created(event), ...fields, verdict: 'pending'});
    },
  },
  decide_gate: {
    mode: 'changes',
    evolve(rows, event) {
      const {verdict, evidence_ref} = event.payload;
      put(rows, merged(stored(rows, 'gate', event), updated(event), {verdict, evidence_ref}));
    },
  },
};
