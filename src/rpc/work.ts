import type {workMethods} from '../contract/work.js';
import type {AgentFeeds} from './agent-feeds.js';
import type {Context, Handlers} from './handler.js';

export function workHandlers({supervisor: {jobs}, caller}: Context, feeds: AgentFeeds): Handlers<typeof workMethods> {
  return {
    'work/run': (request, call) => jobs.run({caller, hold: () => call.hold(), follow: feeds.follow}, request),
    'work/get': ({taskId}) => jobs.get(taskId),
    async 'work/wait'({taskId}, call) {
      const job = await jobs.wait(taskId, call.signal);
      await Promise.all(job.attempts.map(({sessionId}) => feeds.flushed(sessionId)));
      return job;
    },
    'work/list': params => jobs.list(params),
    async 'work/cancel'({taskId}) {
      await jobs.cancel(caller, taskId);
      return {};
    },
  };
}
