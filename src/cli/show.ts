import type {Client, JobAttempt} from '../client/index.js';
import type {Match} from '../contract/find.js';
import {isTerminal as isFinal, machines} from '../contract/kernel/machines.js';
import {readBlob} from './blobs.js';
import {exitCodes, usageError} from './exit.js';
import {badge, duration, joined, runError, shortId, spend} from './format.js';
import {type History, historyOf, taskOf} from './history.js';
import type {Invocation} from './invoke.js';
import {coloursFor, print, printJson, roomBeside, table, write} from './output.js';
import {colourPatch, describeApproval} from './preview.js';
import {findTarget} from './target.js';
import {oneLine, plain} from './text.js';

const colours = coloursFor(process.stdout);
const marginWidth = 30;

type Moment = [at: string, kind: string, text: string];

export async function show({json, open}: Invocation, [id]: string[], {diff}: {diff?: boolean}): Promise<number> {
  const client = await open();
  const task = await taskOf(client, await findTarget(client, id));
  if (diff) await printDiffs(client, task, json);
  else {
    const history = await historyOf(client, task);
    await (json
      ? printJson(history)
      : print([heading(history), timeline(history), ...questions(history)].filter(Boolean).join('\n\n')));
  }
  return exitCodes.done;
}

async function printDiffs(client: Client, {kind, id}: Match, json: boolean): Promise<void> {
  if (kind !== 'job') throw usageError(`--diff is for a task that \`run\` made, and ${id} is not one.`);
  const {attempts} = await client.call('work/get', {taskId: id});
  const diffs = [];
  for (const {attemptId, profileId, diffRef} of attempts) {
    if (!diffRef) continue;
    const patch = await readBlob(client, diffRef);
    if (json) diffs.push({attemptId, profileId, patch: patch.toString()});
    // In a pipe it must stay exact, for `git apply`.
    else await (process.stdout.isTTY ? print(colourPatch(colours, patch.toString())) : write(patch));
  }
  if (json) await printJson({diffs});
}

function heading({task, job, sessions}: History): string {
  const branches = new Set(job?.attempts.flatMap(attempt => attempt.branch ?? []));
  const rows = [
    ['task', joined(plain(task.id), badge(colours, task.state), task.title && oneLine(task.title))],
    ['created', task.created_at],
    ...sessions.map(({sessionId, profileId, cwd}) => ['session', joined(sessionId, profileId, oneLine(cwd, 256))]),
    ...[...branches].map(branch => ['branch', plain(branch)]),
    ['spend', spend(job ?? {})],
  ];
  return table(rows.flatMap(([name, value]) => (value ? [[colours.dim(name), value]] : [])));
}

/** What the job or the session knows of an attempt, beyond the kernel's row. */
function resultOf({job, sessions}: History, attemptId: string): Pick<JobAttempt, 'error' | 'usage' | 'cost'> {
  const results = [...(job?.attempts ?? []), ...sessions.flatMap(session => session.lastRun ?? [])];
  return results.find(result => result.attemptId === attemptId) ?? {};
}

function moments(history: History): Moment[] {
  const {sessions, attempts, prompts, calls, receipts, gates} = history;
  const by = (sessionId: string) =>
    sessions.length > 1 && sessions.find(each => each.sessionId === sessionId)?.profileId;
  const ended = attempts.filter(attempt => isFinal(machines.attempt, attempt.state));
  // An attempt's moves between running and blocked have receipts too, which only echo its approvals.
  const decisions = receipts.filter(receipt => receipt.actor.kind !== 'liveness_producer');
  return [
    ...attempts.map(
      ({created_at, id, engine}): Moment => [created_at, 'attempt', joined(shortId(id), oneLine(engine))],
    ),
    ...prompts.map(
      ({at, sessionId, text}): Moment => [at, 'prompt', joined(by(sessionId), oneLine(text, roomBeside(marginWidth)))],
    ),
    ...calls.map(
      ({at, sessionId, summary, approvalId}): Moment => [
        at,
        'tool',
        joined(by(sessionId), summary, !approvalId && colours.dim('not asked')),
      ],
    ),
    ...decisions.map(({ts, action, to, actor, observed_basis: basis}): Moment => {
      const who = `by ${oneLine([actor.kind, actor.id ?? ''].join(' '))}`;
      return [ts, 'receipt', joined(oneLine(action), to && badge(colours, to), who, basis && oneLine(basis))];
    }),
    ...ended.map(({updated_at, id, state}): Moment => {
      const result = resultOf(history, id);
      return [
        updated_at,
        'attempt',
        joined(shortId(id), badge(colours, state), spend(result), result.error && oneLine(runError(result.error), 200)),
      ];
    }),
    ...gates.map(
      ({updated_at, kind, verdict}): Moment => [
        updated_at,
        'gate',
        joined(badge(colours, verdict), kind && oneLine(kind)),
      ],
    ),
  ];
}

function timeline(history: History): string {
  const start = Date.parse(history.task.created_at);
  const sorted = moments(history).sort(([a], [b]) => Date.parse(a) - Date.parse(b));
  return table(sorted.map(([at, kind, text]) => [colours.dim(`+${duration(Date.parse(at) - start)}`), kind, text]));
}

function questions({sessions}: History): string[] {
  return sessions.flatMap(({pendingApproval: approval}) => {
    if (!approval) return [];
    const call = colours.yellow(`Waiting for \`roundhouse approve ${shortId(approval.approvalId)}\` or \`deny\`:`);
    return `${call}\n${describeApproval(colours, approval)}`;
  });
}
