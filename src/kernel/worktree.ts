import {invalid} from '../contract/kernel/refusals.js';
import {merged, stored} from './bodies.js';
import {alreadyClosed, named, referenced} from './checks.js';
import {type KernelBodies, lookupId} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

type Worktree = KernelBodies['worktree'];

function put(rows: KernelRows, tree: Worktree): void {
  rows.put('worktree', tree.id, tree, {state: tree.released_at ? 'released' : 'open', parent: tree.lease_id});
}

const checkLive = (to: string) => (_: unknown, tree: Worktree | undefined) => {
  if (tree?.released_at) throw alreadyClosed('worktree', tree.id, 'released', to);
};

export const worktreeRules: Rules<'register_worktree' | 'update_worktree' | 'release_worktree'> = {
  register_worktree: {
    mode: 'creates',
    check({repo, path, lease_id}, _, scene) {
      referenced(scene, 'lease_id', 'lease', lease_id);
      const other = scene.view.get('live_worktree', lookupId(repo, path))?.body.id;
      if (other === undefined) return;
      throw invalid(`path is in use by ${named('worktree', other)}; release that first`, {worktree_id: other});
    },
    evolve(rows, event) {
      const {type, worktree_id: id, ...fields} = event.payload;
      put(rows, {id, ...fields, dirty: false, unpushed: false, created_at: event.appended_at});
      rows.put('live_worktree', lookupId(fields.repo, fields.path), {id});
    },
  },
  update_worktree: {
    mode: 'changes',
    check: checkLive('open'),
    evolve(rows, event) {
      const {type, worktree_id, ...fields} = event.payload;
      put(rows, {...stored(rows, 'worktree', event), ...fields});
    },
  },
  release_worktree: {
    mode: 'changes',
    check: checkLive('released'),
    evolve(rows, event) {
      const tree = stored(rows, 'worktree', event);
      put(rows, merged(tree, {released_at: event.appended_at, disposition: event.payload.disposition}));
      rows.remove('live_worktree', lookupId(tree.repo, tree.path));
    },
  },
};
