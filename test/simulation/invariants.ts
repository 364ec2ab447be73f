// What must hold at each moment of a history. outcome.ts has what must hold once it is over.
import {isDeepStrictEqual} from 'node:util';
import type {Request} from './client.js';
import type {World} from './world.js';

/** How many times the command has taken effect. Undefined for a request that leaves no mark of its own. */
export function timesApplied({journal}: World, {method, params}: Request): number | undefined {
  if (method === 'kernel/submit') {
    return journal.events.filter(event => event.idempotency_key === params.idempotency_key).length;
  }
  if (params.commandId === undefined) return undefined;
  return journal.of('command_answered').filter(({payload}) => payload.commandId === params.commandId).length;
}

/** A retry names the same event, or the same ids. The rest of a result tells of the present. */
const essenceOf = ({watermark: _, ...rest}: any) => rest;

export function checkReply(world: World, request: Request, {result, error}: any): void {
  const {method, params} = request;
  if (error) {
    const {code} = error.data;
    world.count(`refused: ${code}`);
    world.demand(code !== 'internal', 'no request meets an internal error', error.message);
    // A stop, or a read that fails, may spoil the reply to a command that has been committed by then.
    if (code !== 'cancelled' && !error.message.includes('disk I/O error')) request.unrefused!--;
    return;
  }
  world.count('acknowledged request');
  if (method === 'work/run') world.demand(world.journal.rows('job').has(params.taskId), 'a reply follows its commit');
  const times = timesApplied(world, request);
  if (times === undefined) return;
  world.demand(times > 0, 'a reply follows its commit', request);
  if (request.result) world.count('answered retry');
  request.result ??= result;
  const isSame = isDeepStrictEqual(essenceOf(request.result), essenceOf(result));
  world.demand(isSame, 'a retry gets the first result', [request, result]);
}

export function checkHeard(world: World, token: string): void {
  world.note('message heard');
  world.demand(!world.heard.has(token), 'a message is delivered at most once', token);
  world.heard.add(token);
  const commits = world.journal.withContent('message_committed', token);
  world.demand(commits.length === 1, 'a delivery is on disk before the engine hears of it', token);
}

export function checkAllowed(world: World, callId: string): void {
  const {journal} = world;
  world.note('tool allowed');
  const toolCallId = journal.withContent('tool_call_requested', callId)[0]?.payload.toolCallId;
  const decided = journal.of('policy_decision_recorded').find(({payload}) => payload.toolCallId === toolCallId);
  const receipt = journal.rows('receipt').get(`approval:${decided?.payload.approvalId}`);
  world.demand(receipt?.to === 'allow', 'no tool is allowed without a receipt on disk', callId);
}

function checkFinish(world: World, {payload: {result}, writer, global_sequence}: any): void {
  const {journal} = world;
  const {runId, status, error} = result;
  const {owner} = journal.of('run_started').find(({payload}) => payload.runId === runId).payload;
  world.count(`run ended: ${error?.code ?? status}`);
  if (error?.code === 'daemon_died') {
    world.demand(!world.processes.get(owner)!.isAlive, 'only the run of a dead daemon is recovered', runId);
  } else world.demand(writer === owner, 'only its owner ends a run', runId);
  if (status !== 'completed') return;
  const earlier = (type: string) => journal.of(type).filter(event => +event.global_sequence < +global_sequence);
  const settled = new Set([
    ...earlier('message_committed').map(({payload}) => payload.message.id),
    ...earlier('messages_dropped').flatMap(({payload}) => payload.messageIds),
  ]);
  for (const {queued} of earlier('message_queued').map(({payload}) => payload)) {
    const isLeft = queued.runId === runId && !settled.has(queued.messageId);
    world.demand(!isLeft, 'a run completes only once no message waits for it', queued.messageId);
  }
}

export function checkCommit(world: World, events: any[]): void {
  for (const event of events) {
    const {event_type: type, aggregate_id: id, payload} = event;
    world.trace(`commits ${event.global_sequence} ${type} ${id} ${JSON.stringify(payload).slice(0, 240)}`);
    if (type === 'run_started') world.demand(world.claims.has(payload.owner), 'an owner holds its lock', payload);
    if (type === 'run_finished') checkFinish(world, event);
  }
}
