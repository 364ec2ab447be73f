import type {JobAttempt, Job as Shown} from '../../contract/work.js';
import type {Ledger} from '../../ledger/ledger.js';
import type {Job, Lane, Try} from '../../session/job/rows.js';
import type {Spend, Supervised} from '../../session/rows.js';
import {addSpend, nothingSpent, toCost} from '../../session/spend.js';
import {textIn} from '../../session/views/content.js';

interface Found {
  attempt: JobAttempt;
  run?: Supervised;
  spent: Spend;
  /** The sequence of the event that made the attempt. */
  madeAt: number;
  isWinner: boolean;
}

async function find(ledger: Ledger, lane: Lane, tried: Try): Promise<Found> {
  const {sessionId, profileId, worktree, outcome, tries} = lane;
  const {attemptId, round, headSha, gates = []} = tried;
  const [row, supervised] = await Promise.all([ledger.row('attempt', attemptId), ledger.row('supervised', attemptId)]);
  const run = supervised?.body;
  const live = run && !run.result ? (await ledger.row('session', sessionId))?.body.run : undefined;
  const spent = run?.spent ?? (live?.attemptId === attemptId ? live.spent : nothingSpent);
  const [usage, cost, error] = [spent.usage, toCost(spent.dollars), run?.result?.error];
  const state = row?.body.state ?? 'unknown';
  const place = {worktree: worktree?.path, branch: worktree?.branch, headSha, diffRef: run?.diffRef};
  return {
    attempt: {attemptId, sessionId, profileId, round, state, error: tried.error ?? error, ...place, gates, usage, cost},
    run,
    spent,
    madeAt: row?.stream ?? 0,
    isWinner: outcome === 'passed' && tried === tries.at(-1),
  };
}

/** `text` is the answer of the first lane that passed, or else the latest there is. */
export async function presentJob(ledger: Ledger, job: Job): Promise<Shown> {
  const {taskId, state, cwd, createdAt, updatedAt, lanes} = job;
  const [task, ...found] = await Promise.all([
    ledger.row('task', taskId),
    ...lanes.flatMap(lane => lane.tries.map(tried => find(ledger, lane, tried))),
  ]);
  found.sort((a, b) => a.madeAt - b.madeAt);
  const answer = (found.find(each => each.isWinner) ?? found.findLast(each => each.run?.result?.answer))?.run?.result
    ?.answer;
  const {usage, dollars} = found.map(each => each.spent).reduce(addSpend, nothingSpent);
  return {
    taskId,
    state,
    title: task?.body.title,
    cwd,
    createdAt,
    updatedAt,
    text: answer && (await Promise.all(answer.map(address => ledger.text(address)))).map(textIn).join(''),
    deniedUnasked: found.some(each => each.run?.result?.deniedUnasked) || undefined,
    usage,
    cost: toCost(dollars),
    attempts: found.map(each => each.attempt),
  };
}
