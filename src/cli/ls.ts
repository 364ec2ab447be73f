import type {Client, Job, Params, SessionState} from '../client/index.js';
import {exitCodes} from './exit.js';
import {age, badge, shortId, textOf, toolLine} from './format.js';
import type {Invocation} from './invoke.js';
import {coloursFor, note, print, printJson, roomBeside, table} from './output.js';
import {statesOf, unlessMissing} from './target.js';
import {oneLine} from './text.js';

interface Entry {
  session: SessionState;
  job?: Job;
  state: string;
}

const urgency: Record<string, number> = {waiting: 3, input_required: 2, running: 1, working: 1};
/** Work that is under way or needs a person is listed however old it is, up to this much of each kind. */
const mostActive = 256;
const otherColumnsWidth = 58;

export async function ls({json, open}: Invocation, _args: string[], {limit}: {limit: number}): Promise<number> {
  const client = await open();
  const entries = await gather(client, limit);
  if (json) {
    const tasks = new Set(entries.flatMap(({job}) => job ?? []));
    await printJson({sessions: entries.map(({session}) => session), tasks: [...tasks]});
  } else if (entries.length === 0) note('Nothing has run yet. Try: roundhouse run -p shell "echo hello"');
  else {
    const heading = ['TASK', 'SESSION', 'STATE', 'PROFILE', 'UPDATED', 'WHAT'].map(coloursFor(process.stdout).dim);
    await print(table([heading, ...(await Promise.all(entries.map(entry => rowOf(client, entry))))]));
  }
  return exitCodes.done;
}

async function listSessions(
  client: Client,
  params: Params<'agent/sessions'> & {limit: number},
): Promise<SessionState[]> {
  const {sessions, nextCursor: cursor} = await client.call('agent/sessions', params);
  const limit = params.limit - sessions.length;
  return cursor && limit > 0 ? sessions.concat(await listSessions(client, {...params, cursor, limit})) : sessions;
}

async function parkedSessions(client: Client): Promise<SessionState[]> {
  const {tasks} = await client.call('work/list', {state: 'input_required', limit: mostActive});
  return statesOf(client, [...new Set(tasks.flatMap(job => job.attempts.map(attempt => attempt.sessionId)))]);
}

async function gather(client: Client, limit: number): Promise<Entry[]> {
  const lists = await Promise.all([
    listSessions(client, {status: 'waiting', limit: mostActive}),
    listSessions(client, {status: 'running', limit: mostActive}),
    listSessions(client, {limit}),
    parkedSessions(client),
  ]);
  const sessions = [...new Map(lists.flat().map(session => [session.sessionId, session])).values()];
  const taskIds = [...new Set(sessions.map(session => session.taskId))];
  const found = await Promise.all(taskIds.map(taskId => client.call('work/get', {taskId}).catch(unlessMissing)));
  const jobs = new Map(found.map(job => [job?.taskId, job]));

  const entries = sessions.map(session => {
    const job = jobs.get(session.taskId);
    const state = session.status === 'idle' ? (job?.state ?? session.lastRun?.status ?? 'idle') : session.status;
    return {session, job, state};
  });
  const rank = ({state}: Entry): number => urgency[state] ?? 0;
  return entries.sort((a, b) => rank(b) - rank(a) || Date.parse(b.session.updatedAt) - Date.parse(a.session.updatedAt));
}

async function rowOf(client: Client, entry: Entry): Promise<string[]> {
  const {taskId, sessionId, profileId, updatedAt} = entry.session;
  const state = badge(coloursFor(process.stdout), entry.state);
  const room = roomBeside(otherColumnsWidth);
  return [
    shortId(taskId),
    shortId(sessionId),
    state,
    profileId,
    age(updatedAt),
    oneLine(await subjectOf(client, entry), room),
  ];
}

async function subjectOf(client: Client, {session, job, state}: Entry): Promise<string> {
  if (session.pendingApproval) return `approve? ${toolLine(session.pendingApproval)}`;
  if (state === 'input_required' && session.lastRun?.error) return session.lastRun.error.message;
  const title = session.title ?? job?.title;
  if (title) return title;
  const {messages} = await client.call('agent/messages', {sessionId: session.sessionId, limit: 1});
  return textOf(messages[0]?.content ?? []);
}
