import {canAsk} from './approvals.js';
import {untilStopped} from './deadline.js';
import {exitCodes} from './exit.js';
import {shortId} from './format.js';
import type {Invocation} from './invoke.js';
import {reportSession} from './outcome.js';
import {note, print, printJson} from './output.js';
import {withProgress} from './progress.js';
import {readPrompt} from './stdin.js';
import {findTarget, onlySession} from './target.js';

interface SendOptions {
  steer?: boolean;
  detach?: boolean;
}

/** A busy session takes the message and this returns at once. An idle one starts a run, which this sees through. */
export async function send(
  {json, interrupted, open}: Invocation,
  [id, ...words]: string[],
  options: SendOptions,
): Promise<number> {
  const text = await readPrompt(words, interrupted);
  const client = await open({shared: options.detach});
  const sessionId = onlySession(await findTarget(client, id));
  const before = await client.call('agent/state', {sessionId});
  if (!options.detach && !canAsk()) await client.call('initialize', {attended: false});

  const {sent, state} = await withProgress(client, async () => {
    const sent = await client.call(options.steer ? 'agent/steer' : 'agent/follow_up', {sessionId, text});
    if (options.detach || sent.runId === before.runId) return {sent};
    const ended = client.call('agent/wait', {sessionId});
    if ((await untilStopped(ended, interrupted)) === 'interrupted') {
      await client.call('agent/abort', {sessionId, runId: sent.runId}).catch(() => {});
    }
    return {sent, state: await ended};
  });

  if (state) return reportSession(state, json);
  if (json) await printJson({sessionId, ...sent});
  else if (options.detach) await print(sessionId);
  else note(`Sent to the run in progress. \`roundhouse wait ${shortId(sessionId)}\` gives the answer.`);
  return exitCodes.done;
}
