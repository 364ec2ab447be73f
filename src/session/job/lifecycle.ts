// A job from its creation to its end, and its task with it.
import {Refusal} from '../../contract/errors.js';
import {isTerminal, machines, type TaskState} from '../../contract/kernel/machines.js';
import {abort} from '../stopping.js';
import {finishLane} from './lanes.js';
import type {Job, JobFacts} from './rows.js';
import {type JobStep, nodeOf} from './step.js';

type Settled = JobFacts['job_settled']['state'];

const hasEnded = (state: TaskState): state is Exclude<Settled, 'input_required'> => isTerminal(machines.task, state);

export const isOver = (job: Job): boolean => hasEnded(job.state);

function setWorking(step: JobStep): void {
  step.unlessDone({type: 'transition_task', task_id: step.taskId, to: 'working'});
}

/** A task that the caller has made already is taken over, as long as it is open. */
export function openTask(step: JobStep, {title, trackerRef}: {title?: string; trackerRef?: string}): void {
  const {taskId: task_id, project} = step;
  const existing = step.books.get('task', task_id);
  if (!existing) step.kernel({type: 'create_task', task_id, kind: 'job', title, tracker_ref: trackerRef});
  else if (existing.project !== project || hasEnded(existing.body.state)) {
    const found = `${existing.body.state} in project ${existing.project}`;
    throw new Refusal('invalid_request', `taskId ${task_id} names a task that is ${found}; choose another id`);
  }
  setWorking(step);
  step.unlessDone({type: 'register_dispatch_node', dispatch_node_id: nodeOf(task_id), kind: 'job', label: title});
}

export function resumeJob(step: JobStep, owner: string): void {
  setWorking(step);
  step.unlessDone({type: 'transition_dispatch_node', dispatch_node_id: nodeOf(step.taskId), to: 'working'});
  step.fact('job_resumed', {owner});
}

function verdictOf(step: JobStep): Settled {
  const {lanes, canceling} = step.job;
  const task = step.books.get('task', step.taskId)?.body.state;
  if (task && hasEnded(task)) return task;
  if (canceling) return 'canceled';
  if (lanes.some(lane => lane.outcome === 'passed')) return 'completed';
  return lanes.some(lane => lane.outcome === 'parked') ? 'input_required' : 'failed';
}

/** Nobody drives the job after this. A lane that had not finished is parked. */
export function settleJob(step: JobStep): void {
  for (const [index, lane] of step.job.lanes.entries()) if (!lane.outcome) finishLane(step, index, 'parked');
  const state = verdictOf(step);
  if (state !== 'canceled') setWorking(step);
  step.unlessDone({type: 'transition_task', task_id: step.taskId, to: state});
  step.unlessDone({type: 'transition_dispatch_node', dispatch_node_id: nodeOf(step.taskId), to: state});
  step.fact('job_settled', {state});
}

/** A working job is settled by its owner, once its runs and gates have stopped. */
export function cancelJob(step: JobStep): void {
  const {job} = step;
  if (isOver(job) || job.canceling) return;
  step.fact('job_canceling', {});
  for (const lane of job.lanes) {
    const session = step.session(lane);
    if (session.session.run) abort(session, 'The job was cancelled.');
  }
  if (job.state !== 'working') settleJob(step);
}
