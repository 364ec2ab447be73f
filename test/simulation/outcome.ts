// What must hold once a history has come to rest.
import {isTerminal, machines} from '../../src/contract/kernel/machines.js';
import {checkEvents} from '../support/replay.js';
import type {Client, Request} from './client.js';
import {timesApplied} from './invariants.js';
import type {World} from './world.js';

function checkRuns(world: World): void {
  const {journal} = world;
  for (const {runId} of journal.of('run_started').map(({payload}) => payload)) {
    const finishes = journal.of('run_finished').filter(({payload}) => payload.result.runId === runId);
    world.demand(finishes.length === 1, 'a run has one run_finished', runId);
    const last = journal.events.findLast(event => event.aggregate_type === 'session' && event.payload.runId === runId);
    const isLast = Number(last.global_sequence) <= Number(finishes[0]?.global_sequence);
    world.demand(isLast, 'no fact of a run follows its run_finished', last);
  }
}

function checkMessage(world: World, token: string): void {
  const {journal} = world;
  const commits = journal.withContent('message_committed', token);
  const queued = journal.of('message_queued').filter(({payload}) => journal.mentions(payload.queued.content, token));
  const messageId = queued[0]?.payload.queued.messageId;
  const dropped = journal.of('messages_dropped').filter(({payload}) => payload.messageIds.includes(messageId));
  const waiting = journal
    .bodies('session')
    .filter(({queue}) => queue.some((each: any) => each.messageId === messageId));
  const mail = journal.rows('message').get(token);
  const isTurnedAway = !messageId && mail?.state === 'dead_letter';
  const places = commits.length + dropped.length + waiting.length + Number(isTurnedAway);
  world.demand(places === 1, 'an accepted message is delivered, queued or dropped', token);
  world.count(`message ${commits[0] ? 'committed' : waiting[0] ? 'left queued' : 'dropped'}`);
  if (mail && !waiting[0]) world.demand(isTerminal(machines.message, mail.state), 'mail is driven to its end', mail);
  const finish = journal.of('run_finished').find(({payload}) => payload.result.runId === commits[0]?.payload.runId);
  if (finish?.payload.result.status !== 'completed') return;
  world.demand(world.heard.has(token), 'the engine heard every message of a run that completed', token);
}

function checkRequest(world: World, request: Request): void {
  const times = timesApplied(world, request) ?? 0;
  world.demand(times <= 1, 'a command takes effect at most once', request);
  world.demand(times === 0 || request.unrefused, 'a refused command takes no effect', request);
  if (times > 0 && request.token) checkMessage(world, request.token);
}

function checkNothingIsOpen(world: World): void {
  const {journal} = world;
  const closed = (kind: string, id: string | undefined, isClosed: (row: any) => unknown) => {
    const row = journal.rows(kind).get(id ?? '');
    world.demand(!row || isClosed(row), `no ${kind} is left open`, row);
  };
  for (const [attemptId, {runId}] of journal.rows('supervised')) {
    closed('attempt', attemptId, ({state}) => isTerminal(machines.attempt, state));
    closed('engine_session', runId, row => row.ended_at);
  }
  for (const id of journal.rows('approval').keys()) {
    closed('approval', id, row => row.decision && journal.rows('receipt').has(`approval:${id}`));
    closed('attention_item', `approval:${id}`, row => row.resolved_at);
  }
  for (const {change} of journal.of('lane_changed').map(({payload}) => payload)) {
    closed('lease', change.leaseId, ({state}) => state !== 'held');
    closed('gate', change.gateId, ({verdict}) => verdict !== 'pending');
  }
  for (const {order} of journal.of('stop_requested').map(({payload}) => payload)) {
    closed('command', order?.orderId, ({state}) => isTerminal(machines.command, state));
  }
  for (const id of journal.rows('job').keys()) closed('job', id, ({state}) => state !== 'working');
}

function checkStreams(world: World, {events, records}: Client): void {
  for (const sessionId of world.journal.rows('session').keys()) {
    const numbers = records.filter(each => each.sessionId === sessionId).map(each => Number(each.sequence));
    const isUnbroken = numbers.every((number, index) => number === numbers[0] + index);
    world.demand(isUnbroken, 'records arrive with no gap and no repeat', numbers);
    try {
      checkEvents(
        events.filter(each => each.sessionId === sessionId && each.runId),
        {idle: false},
      );
    } catch (error) {
      world.demand(false, 'events keep to the agent contract', String(error));
    }
  }
}

export function checkOutcome(world: World, requests: Request[], clients: Client[]): void {
  checkRuns(world);
  for (const request of requests) checkRequest(world, request);
  checkNothingIsOpen(world);
  for (const client of clients) checkStreams(world, client);
}
