import {machines} from '../contract/kernel/machines.js';
import {invalid} from '../contract/kernel/refusals.js';
import {created, merged, stored, updated} from './bodies.js';
import {checkEdge, named} from './checks.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows, KernelView, Rules} from './rule.js';

type Command = KernelBodies['command'];

const verified = 'verification_complete';

function put(rows: KernelRows, command: Command): void {
  rows.put('command', command.id, command, {state: command.state, parent: command.target});
}

/** The targets that stand in the way of the outcome `clean`: all but attempts canceled since the command was issued. */
function unstoppedTargets(view: KernelView, commandId: string): string[] {
  const issued = view.get('command_targets', commandId);
  return issued?.body.targets.filter(target => (view.get('cancellation', target)?.stream ?? 0) < issued.stream) ?? [];
}

export const commandRules: Rules<'issue_command' | 'transition_command' | 'record_command_outcome'> = {
  issue_command: {
    mode: 'creates',
    evolve(rows, event) {
      const {command_id, kind, targets, actor} = event.payload;
      const command: Command = {...created(event), state: 'issued', kind};
      put(rows, merged(command, {target: targets[0], actor, idempotency_key: event.idempotency_key}));
      rows.put('command_targets', command_id, {targets});
    },
  },
  transition_command: {
    mode: 'changes',
    admit({to}, command) {
      if (to === verified) throw invalid(`to must not be ${verified}: only record_command_outcome leads there`);
      checkEdge(machines.command, command, to);
    },
    evolve: (rows, event) => put(rows, {...stored(rows, 'command', event), ...updated(event), state: event.payload.to}),
  },
  record_command_outcome: {
    mode: 'changes',
    admit: (_, command) => checkEdge(machines.command, command, verified),
    check({command_id, outcome}, _, {view}) {
      const [target] = outcome === 'clean' ? unstoppedTargets(view, command_id) : [];
      if (target === undefined) return;
      const cause = `${named('target', target)} is not an attempt that was canceled after the command was issued`;
      throw invalid(`outcome must be partial or unknown: ${cause}`);
    },
    evolve(rows, event) {
      const {command_id, outcome} = event.payload;
      put(rows, {...stored(rows, 'command', event), ...updated(event), state: verified, outcome});
      rows.remove('command_targets', command_id);
    },
  },
};
