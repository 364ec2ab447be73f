import type {Job, SessionState} from '../client/index.js';
import {untilStopped} from './deadline.js';
import {exitCodes} from './exit.js';
import type {Invocation} from './invoke.js';
import {reportJob, reportSession} from './outcome.js';
import {note, printJson} from './output.js';
import {withProgress} from './progress.js';
import {findTarget, onlySession} from './target.js';

export async function wait(
  {json, interrupted, open}: Invocation,
  [id]: string[],
  {timeout}: {timeout?: number},
): Promise<number> {
  const client = await open();
  const target = await findTarget(client, id);
  const read = (waits: boolean): Promise<Job | SessionState> =>
    target.kind === 'job'
      ? client.call(waits ? 'work/wait' : 'work/get', {taskId: target.id})
      : client.call(waits ? 'agent/wait' : 'agent/state', {sessionId: onlySession(target)});

  const result = await withProgress(client, async progress => {
    const followed = await Promise.all(target.sessionIds.map(sessionId => client.call('agent/subscribe', {sessionId})));
    progress.adopt(followed.map(({state}) => state));
    if (target.kind === 'job') progress.trackSpend(() => client.call('work/get', {taskId: target.id}));
    return untilStopped(read(true), interrupted, timeout);
  });

  if (typeof result !== 'string')
    return 'attempts' in result ? reportJob(client, result, json) : reportSession(result, json);
  if (json) await printJson(await read(false));
  note('Stopped waiting. The work goes on.');
  return result === 'timeout' ? exitCodes.exhausted : exitCodes.interrupted;
}
