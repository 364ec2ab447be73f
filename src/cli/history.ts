// Gathers what the ledger knows of one task.
import {type Client, type Job, type SessionState, toolDetails} from '../client/index.js';
import {recordPages} from '../client/pages.js';
import type {Match} from '../contract/find.js';
import type {ProjectionKind, Projections} from '../contract/kernel/projections.js';
import {textOf, toolLine} from './format.js';
import {approvalIdOf} from './records.js';
import {findTarget, onlySession, statesOf} from './target.js';

interface Prompt {
  at: string;
  sessionId: string;
  text: string;
}

interface Call {
  at: string;
  sessionId: string;
  summary: string;
  approvalId?: string;
}

export interface History {
  task: Projections['task'];
  job?: Job;
  sessions: SessionState[];
  attempts: Projections['attempt'][];
  gates: Projections['gate'][];
  receipts: Projections['receipt'][];
  prompts: Prompt[];
  calls: Call[];
}

const bodyOf = <Kind extends ProjectionKind>(kind: Kind, record: Partial<Projections>): Projections[Kind] =>
  record[kind] as Projections[Kind];

async function rowsWhere<Kind extends ProjectionKind>(
  client: Client,
  kind: Kind,
  field: string,
  values: string[],
): Promise<Projections[Kind][]> {
  async function from(value: string, cursor?: string): Promise<Projections[Kind][]> {
    const page = await client.call('kernel/list_projection', {projection: kind, where: {[field]: value}, cursor});
    const rows = page.records.map(record => bodyOf(kind, record));
    return page.next_cursor ? rows.concat(await from(value, page.next_cursor)) : rows;
  }
  return (await Promise.all(values.map(value => from(value)))).flat();
}

/** A session that outlives a task goes on under a new one, so only what it did within `span` belongs here. */
async function conversationOf(
  client: Client,
  sessionId: string,
  span: [number, number],
): Promise<Pick<History, 'prompts' | 'calls'>> {
  const prompts: Prompt[] = [];
  const calls = new Map<string, Call>();
  for await (const records of recordPages(client, sessionId)) {
    for (const record of records) {
      const at = record.timestamp;
      if (Date.parse(at) < span[0] || Date.parse(at) > span[1]) continue;
      if (record.type === 'message_committed' && record.payload.message.type === 'user') {
        prompts.push({at, sessionId, text: textOf(record.payload.message.content)});
      } else if (record.type === 'tool_call_requested') {
        calls.set(record.payload.toolCallId, {at, sessionId, summary: toolLine(toolDetails(record))});
      } else if (record.type === 'policy_decision_recorded') {
        const call = calls.get(record.payload.toolCallId);
        if (call) call.approvalId = approvalIdOf(record);
      }
    }
  }
  return {prompts, calls: [...calls.values()]};
}

/** The task that was named, the task of the attempt that was, or the present task of the session. */
export async function taskOf(client: Client, target: Match): Promise<Match> {
  if (target.kind === 'job' || target.kind === 'task') return target;
  if (target.kind === 'attempt') {
    const {record} = await client.call('kernel/get_projection', {projection: 'attempt', id: target.id});
    return findTarget(client, bodyOf('attempt', record).task_id);
  }
  const {sessionId, taskId} = await client.call('agent/state', {sessionId: onlySession(target)});
  const task = await findTarget(client, taskId);
  return {...task, sessionIds: [...new Set([...task.sessionIds, sessionId])]};
}

export async function historyOf(client: Client, {kind, id, sessionIds}: Match): Promise<History> {
  const [{record}, job, sessions, attempts] = await Promise.all([
    client.call('kernel/get_projection', {projection: 'task', id}),
    kind === 'job' ? client.call('work/get', {taskId: id}) : undefined,
    statesOf(client, sessionIds),
    rowsWhere(client, 'attempt', 'task_id', [id]),
  ]);
  const task = bodyOf('task', record);
  const until = (session: SessionState) => (session.taskId === id ? Infinity : Date.parse(task.updated_at));
  const conversations = await Promise.all(
    sessions.map(session => conversationOf(client, session.sessionId, [Date.parse(task.created_at), until(session)])),
  );
  const calls = conversations.flatMap(each => each.calls);
  const attemptIds = attempts.map(attempt => attempt.id);
  const [gates, receipts] = await Promise.all([
    rowsWhere(client, 'gate', 'attempt_id', attemptIds),
    rowsWhere(client, 'receipt', 'subject_id', [id, ...attemptIds, ...calls.flatMap(call => call.approvalId ?? [])]),
  ]);
  return {task, job, sessions, attempts, gates, receipts, prompts: conversations.flatMap(each => each.prompts), calls};
}
