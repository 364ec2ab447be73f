import type {LoggedEvent, RowWriter} from '../../contract/log.js';
import type {Job, JobFacts, Lane} from '../job/rows.js';
import type {SessionBodies} from '../rows.js';

type JobFact = {[T in keyof JobFacts]: LoggedEvent<JobFacts[T]> & {event_type: T}}[keyof JobFacts];

const withLane = (job: Job, index: number, change: (lane: Lane) => Partial<Lane>): Job => ({
  ...job,
  lanes: job.lanes.map((lane, at) => (at === index ? {...lane, ...change(lane)} : lane)),
});

const unparked = (lane: Lane): Lane => (lane.outcome === 'parked' ? {...lane, outcome: undefined} : lane);

function next(job: Job | undefined, {event_type: type, payload, aggregate_id, appended_at}: JobFact): Job {
  if (type === 'job_created') {
    return {...payload, taskId: aggregate_id, state: 'working', createdAt: appended_at, updatedAt: appended_at};
  }
  if (!job) throw new Error(`job ${aggregate_id} has a ${type} fact but was never created`);
  switch (type) {
    case 'job_resumed':
      return {...job, state: 'working', owner: payload.owner, lanes: job.lanes.map(unparked)};
    case 'job_canceling':
      return {...job, canceling: true};
    case 'lane_changed':
      return withLane(job, payload.index, () => payload.change);
    case 'lane_tried':
      return withLane(job, payload.index, ({tries}) => ({
        tries: [...tries.filter(each => each.attemptId !== payload.try.attemptId), payload.try],
      }));
    case 'job_settled':
      return {...job, state: payload.state, owner: undefined};
  }
}

export function evolveJob(rows: RowWriter<SessionBodies>, event: LoggedEvent): void {
  const earlier = event.aggregate_version === 1 ? undefined : rows.get('job', event.aggregate_id)?.body;
  const job = {...next(earlier, event as JobFact), updatedAt: event.appended_at};
  rows.put('job', job.taskId, job, {state: job.state, at: job.updatedAt});
}
