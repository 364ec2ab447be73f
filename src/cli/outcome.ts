// How a finished job or run is reported: the answer on stdout, all else on stderr.
import type {Client, Job, JobAttempt, SessionState} from '../client/index.js';
import {readBlob} from './blobs.js';
import {exitCodeOfEnding} from './exit.js';
import {badge, duration, joined, runError, shortId, spend} from './format.js';
import {coloursFor, note, print, printJson} from './output.js';
import {indent, lastLines, oneLine, plain} from './text.js';

const colours = coloursFor(process.stderr);
const gateLogLines = 20;
const unasked = 'An approval was denied because nobody could be asked.';

export async function reportJob(client: Client, job: Job, json: boolean): Promise<number> {
  const {taskId, state, text = '', deniedUnasked} = job;
  const lastAttempts = [...new Map(job.attempts.map(attempt => [attempt.sessionId, attempt])).values()];
  if (json) await printJson({...job, text});
  else if (text) await print(plain(text));

  for (const attempt of lastAttempts) {
    const label = lastAttempts.length > 1 ? `${attempt.profileId}: ` : '';
    for (const line of await describeAttempt(client, attempt)) note(label + line);
  }
  if (deniedUnasked) note(`${unasked} Choose a mode with --approvals.`);
  const elapsed = duration(Date.parse(job.updatedAt) - Date.parse(job.createdAt));
  note(joined(badge(colours, state), elapsed, spend(job), `task ${shortId(taskId)}`));
  const errors = lastAttempts.flatMap(attempt => attempt.error ?? []);
  return exitCodeOfEnding({completed: state === 'completed', errors, deniedUnasked});
}

async function describeAttempt(client: Client, {error, gates, branch}: JobAttempt): Promise<string[]> {
  const lines = error ? [colours.red(runError(error))] : [];
  for (const {kind, verdict, logRef} of gates) {
    // The log may have been pruned since, and the verdict stands without it.
    const log = verdict === 'fail' && logRef ? await readBlob(client, logRef).then(String, () => '') : '';
    const tail = log.trim() && `\n${indent(lastLines(plain(log), gateLogLines))}`;
    lines.push(`gate ${badge(colours, verdict)}: ${oneLine(kind)}${tail}`);
  }
  return branch ? [...lines, `branch ${plain(branch)}`] : lines;
}

export async function reportSession(state: SessionState, json: boolean): Promise<number> {
  const {sessionId, lastRun} = state;
  const {status = 'completed', text = '', error, deniedUnasked} = lastRun ?? {};
  if (json) await printJson({...state, text});
  else if (text) await print(plain(text));

  if (error) note(colours.red(runError(error)));
  if (deniedUnasked) note(`${unasked} With \`send --detach\` it waits for \`roundhouse approve\`.`);
  note(joined(badge(colours, lastRun ? status : 'idle'), spend(lastRun ?? {}), `session ${shortId(sessionId)}`));
  return exitCodeOfEnding({completed: status === 'completed', errors: error ? [error] : [], deniedUnasked});
}
