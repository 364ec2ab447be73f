import {machines} from '../contract/kernel/machines.js';
import {created, stored, updated} from './bodies.js';
import {checkEdge} from './checks.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

function put(rows: KernelRows, task: KernelBodies['task']): void {
  rows.put('task', task.id, task, {state: task.state});
}

export const taskRules: Rules<'create_task' | 'transition_task'> = {
  create_task: {
    mode: 'creates',
    evolve(rows, event) {
      const {type, task_id, ...fields} = event.payload;
      put(rows, {...created(event), state: 'submitted', ...fields});
    },
  },
  transition_task: {
    mode: 'changes',
    admit: ({to}, task) => checkEdge(machines.task, task, to),
    evolve: (rows, event) => put(rows, {...stored(rows, 'task', event), ...updated(event), state: event.payload.to}),
  },
};
