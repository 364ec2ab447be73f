import {invalid} from '../contract/kernel/refusals.js';
import {created, stored, updated} from './bodies.js';
import {referenced} from './checks.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

function put(rows: KernelRows, node: KernelBodies['dispatch_node']): void {
  rows.put('dispatch_node', node.id, node, {state: node.state, parent: node.parent_id, peer: node.attempt_id});
}

export const dispatchNodeRules: Rules<'register_dispatch_node' | 'transition_dispatch_node'> = {
  register_dispatch_node: {
    mode: 'creates',
    check({dispatch_node_id, parent_id, attempt_id}, _, scene) {
      if (parent_id === dispatch_node_id) throw invalid('parent_id must not be the node itself');
      referenced(scene, 'parent_id', 'dispatch_node', parent_id);
      referenced(scene, 'attempt_id', 'attempt', attempt_id);
    },
    evolve(rows, event) {
      const {type, dispatch_node_id, ...fields} = event.payload;
      put(rows, {...created(event), state: 'registered', ...fields});
    },
  },
  transition_dispatch_node: {
    mode: 'changes',
    evolve(rows, event) {
      put(rows, {...stored(rows, 'dispatch_node', event), ...updated(event), state: event.payload.to});
    },
  },
};
