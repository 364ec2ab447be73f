import {randomBytes, randomUUID} from 'node:crypto';
import {statSync} from 'node:fs';
import {join} from 'node:path';
import {compare, heading, race, report, timed} from '../measure.js';
import {cli, firstReply, place, roundhouse, script, turn} from '../rig.js';
import {load} from '../workload.js';

const tenfold = {most: 1.3};

async function storeOf(events) {
  const where = place();
  const server = roundhouse(where);
  const rate = await load(server, events, 256);
  await server.end();
  return {where, events, rate};
}

/** Runs the same work on both, in turns, and reports the large against the small. */
async function both(work, rounds, [small, large], baseline, act) {
  const times = await race(rounds, {small: () => act(small), large: () => act(large)});
  report(work, times.large, 'ms', baseline, times.small, tenfold);
}

async function manyEvents(stores) {
  const baseline = 'at 100,000';
  const start =
    ({where}) =>
    async () =>
      (await firstReply(() => roundhouse(where))).time;
  const starts = await compare(15, {small: start(stores[0]), large: start(stores[1])});
  report('At 1,000,000 events: start', starts.large, 'ms', baseline, starts.small, tenfold);

  const open = await Promise.all(
    stores.map(async ({where, events}) => {
      const server = roundhouse(where);
      return {server, events, ...(await server.call('agent/create_session'))};
    }),
  );
  await both('A page of 256 events', 200, open, baseline, ({server, events}) =>
    server.call('kernel/read_events', {cursor: String(Math.floor(Math.random() * (events - 256))), limit: 256}),
  );
  await both('A filtered page of 256 rows', 200, open, baseline, ({server}) =>
    server.call('kernel/list_projection', {
      projection: 'task',
      where: {state: 'completed'},
      cursor: `0${randomUUID()}`,
    }),
  );
  await both('A prompt', 200, open, baseline, ({server, sessionId}) => turn(server, sessionId, 'hello'));
  report('Memory after those', open[1].server.memory, 'MiB', baseline, open[0].server.memory, tenfold);
  await Promise.all(open.map(({server}) => server.end()));
}

async function manyMessages() {
  const server = roundhouse();
  const sessions = [];
  for (const messages of [1000, 10_000]) {
    const {sessionId} = await server.call('agent/create_session');
    await turn(server, sessionId, script({repeat: messages / 2, steps: [{tool: 'look', output: 'found'}]}));
    sessions.push({sessionId});
  }
  await both('At 10,000 messages: a page', 100, sessions, 'at 1,000', session =>
    server.call('agent/messages', session),
  );
  await both('A prompt', 200, sessions, 'at 1,000', ({sessionId}) => turn(server, sessionId, 'hello'));
  await server.end();
}

async function manySessions() {
  const crowds = [];
  for (const count of [10, 100]) {
    const server = roundhouse();
    const sessions = await Promise.all(Array.from({length: count}, () => server.call('agent/create_session')));
    const round = text =>
      Promise.all(sessions.flatMap(session => [server.call('agent/prompt', {...session, text})])).then(() =>
        Promise.all(sessions.map(session => server.call('agent/wait', session))),
      );
    await round('hello');
    crowds.push({server, count, round});
  }
  const perSession =
    ({round, count}) =>
    async () =>
      (await timed(() => round(script({deltas: 2000})))) / count;
  const times = await compare(5, {small: perSession(crowds[0]), large: perSession(crowds[1])});
  report('100 sessions streaming 2,000 deltas each: per session', times.large, 'ms', 'with 10', times.small, tenfold);
  await Promise.all(crowds.map(({server}) => server.end()));
}

async function maintenance({where, events, rate}) {
  for (const command of ['verify', 'export']) {
    const seconds = (await timed(() => cli(where, command))) / 1000;
    report(`\`${command}\` of 1,000,000 events`, events / seconds, '/s', 'writing them', rate, {least: 2});
  }
}

async function disk() {
  const where = place();
  const server = roundhouse(where);
  const events = 20_000;
  function* messages() {
    for (;;)
      yield ['kernel/send_message', {message_id: randomUUID(), payload: {text: randomBytes(506).toString('hex')}}];
  }
  await load(server, events, 256, messages);
  await server.end();
  const perEvent = statSync(join(where.store, 'ledger.db')).size / events / 1024;
  report('Disk for an event with a 1 KiB payload, and its row', perEvent, 'KiB', 'the payload', 1, {most: 2.5});
}

export default async function growth() {
  heading('Ten times the size');
  const stores = [await storeOf(100_000), await storeOf(1_000_000)];
  await manyEvents(stores);
  await manyMessages();
  await manySessions();
  heading('The store');
  await maintenance(stores[1]);
  await disk();
}
