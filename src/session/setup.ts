// Creating a session, and changing what it runs with.
import type {Metadata} from '../contract/agent/content.js';
import type {Configuration, Overrides} from './rows.js';
import type {Step} from './step.js';

export interface NewSession {
  cwd: string;
  title?: string;
  metadata?: Metadata;
  config: Configuration;
  overrides: Overrides;
  /** A job's task. Otherwise the session gets one of its own. */
  taskId?: string;
}

function createTask(step: Step, title?: string): string {
  const task_id = step.newId();
  step.kernel({type: 'create_task', task_id, kind: 'session', title, spec_ref: `session/${step.sessionId}`});
  return task_id;
}

export function createSession(step: Step, {taskId, ...session}: NewSession): void {
  const {config} = session;
  const {profileId, model, reasoningEffort} = config;
  step.record('session_created', {...session, taskId: taskId ?? createTask(step, session.title)});
  step.record('configuration_changed', {changed: {profileId, model, reasoningEffort}, config});
}

/** The id of the session's task, which is then working. One that has ended is replaced. */
export function workingTask(step: Step): string {
  const state = step.books.get('task', step.session.taskId)?.body.state;
  if (state === 'working') return step.session.taskId;
  if (state !== 'submitted' && state !== 'input_required') {
    step.fact('task_replaced', {taskId: createTask(step, step.session.title)});
  }
  step.kernel({type: 'transition_task', task_id: step.session.taskId, to: 'working'});
  return step.session.taskId;
}

/** A change that gives `model: undefined` goes back to the engine's default. */
export function configure(step: Step, change: Partial<Configuration>, overrides?: Overrides): Configuration {
  step.requireIdle();
  const config = {...step.session.branch.config, ...change};
  const {profileId, model, reasoningEffort} = change;
  step.record('configuration_changed', {changed: {profileId, model, reasoningEffort}, config, overrides});
  return config;
}
