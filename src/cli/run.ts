import {resolve} from 'node:path';
import type {Budget, Client, Params, Settings} from '../client/index.js';
import {canAsk} from './approvals.js';
import {untilStopped} from './deadline.js';
import {exitCodes} from './exit.js';
import type {Invocation} from './invoke.js';
import {reportJob} from './outcome.js';
import {note, print, printJson} from './output.js';
import {withProgress} from './progress.js';
import {readPrompt} from './stdin.js';
import {oneLine, plain} from './text.js';

interface RunOptions {
  profile?: string[];
  cwd?: string;
  worktree?: boolean;
  base?: string;
  setup?: string;
  gate?: string[];
  rounds?: number;
  approvals?: Settings['approvals'];
  budget?: Budget;
  title?: string;
  taskId?: string;
  timeout?: number;
  detach?: boolean;
}

const leftOut = 'Uncommitted changes are not in the worktree.';
/** A gate's kind may take 256 bytes, and a character up to three. */
const gateKindLength = 80;

function jobRequest(prompt: string, options: RunOptions): Params<'work/run'> {
  const {profile: profiles, cwd = '.', worktree, base, setup, gate, rounds, approvals, budget, title, taskId} = options;
  const gates = gate?.map(command => ({kind: oneLine(command, gateKindLength) || 'gate', command}));
  return {prompt, profiles, cwd: resolve(cwd), worktree, base, setup, gates, rounds, approvals, budget, title, taskId};
}

export async function run(
  {json, interrupted, open}: Invocation,
  words: string[],
  options: RunOptions,
): Promise<number> {
  const request = jobRequest(await readPrompt(words, interrupted), options);
  const client = await open({shared: options.detach});
  if (options.detach) return detach(client, request, options.timeout, json);
  if (!canAsk() && options.approvals !== 'ask') await client.call('initialize', {attended: false});

  const {job, timedOut} = await withProgress(client, async progress => {
    interrupted.throwIfAborted();
    const {taskId, sessions, uncommittedLeftOut} = await client.call('work/run', request);
    if (uncommittedLeftOut) progress.note(leftOut);
    progress.adopt(sessions);
    progress.trackSpend(() => client.call('work/get', {taskId}));
    const ended = client.call('work/wait', {taskId});
    const first = await untilStopped(ended, interrupted, options.timeout);
    // If the job has just ended by itself, the cancel is refused and the wait has the result.
    if (typeof first === 'string') await client.call('work/cancel', {taskId}).catch(() => {});
    return {job: await ended, timedOut: first === 'timeout'};
  });

  const wasCutShort = timedOut && job.state === 'canceled';
  if (wasCutShort) note(`Timed out after ${options.timeout} s.`);
  const code = await reportJob(client, job, json);
  return wasCutShort ? exitCodes.exhausted : code;
}

/** Nobody stays to cancel a detached job, so its timeout becomes a budget. */
async function detach(
  client: Client,
  request: Params<'work/run'>,
  seconds: number | undefined,
  json: boolean,
): Promise<number> {
  const cap = seconds && Math.min(Math.ceil(seconds * 1000), request.budget?.max_wall_ms ?? Infinity);
  const started = await client.call(
    'work/run',
    cap ? {...request, budget: {...request.budget, max_wall_ms: cap}} : request,
  );
  if (started.uncommittedLeftOut) note(leftOut);
  await (json ? printJson(started) : print(plain(started.taskId)));
  return exitCodes.done;
}
