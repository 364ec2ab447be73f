import {machines} from '../contract/kernel/machines.js';
import {stored} from './bodies.js';
import {alreadyClosed, checkNotEnded, referenced} from './checks.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

function put(rows: KernelRows, session: KernelBodies['engine_session']): void {
  const state = session.ended_at ? 'closed' : 'open';
  rows.put('engine_session', session.id, session, {state, parent: session.attempt_id});
}

export const engineSessionRules: Rules<'open_engine_session' | 'close_engine_session'> = {
  open_engine_session: {
    mode: 'creates',
    check({attempt_id}, _, scene) {
      checkNotEnded('attempt_id', machines.attempt, referenced(scene, 'attempt_id', 'attempt', attempt_id));
    },
    evolve(rows, event) {
      const {type, engine_session_id: id, ...fields} = event.payload;
      put(rows, {id, ...fields, started_at: event.appended_at});
    },
  },
  close_engine_session: {
    mode: 'changes',
    check(_, session) {
      if (session?.ended_at) throw alreadyClosed('engine_session', session.id, 'closed');
    },
    evolve: (rows, event) => put(rows, {...stored(rows, 'engine_session', event), ended_at: event.appended_at}),
  },
};
