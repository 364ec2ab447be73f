import {randomUUID} from 'node:crypto';
import {closeSync, fdatasyncSync, openSync, writeSync} from 'node:fs';
import {join} from 'node:path';
import {compare, heading, median, quantile, report, timed} from '../measure.js';
import {echo, peerStore, place, roundhouse} from '../rig.js';
import {load, mixed} from '../workload.js';

const rateOf = (start, count, inFlight) => async () => {
  const server = start();
  await load(server, count / 4, inFlight);
  const rate = await load(server, count, inFlight);
  await server.end();
  return rate;
};

async function inFlight() {
  const rates = await compare(3, {
    ours: rateOf(roundhouse, 60_000, 256),
    echo: rateOf(echo, 60_000, 256),
    sqlite: rateOf(() => peerStore('sqlite3'), 4000, 256),
  });
  report('Mixed commands, 256 in flight', rates.ours, '/s', 'echo', rates.echo, {least: 0.5});
  report('The same', rates.ours, '/s', 'a `sqlite3` transaction each', rates.sqlite, {least: 10});
}

/** Overwrites a page of a file and syncs it, which is the least that a durable commit can do. */
function syncer() {
  const file = openSync(join(place().home, 'sync'), 'w');
  const page = Buffer.alloc(4096, 1);
  return {sync: () => fdatasyncSync(file, writeSync(file, page, 0, page.length, 0)), close: () => closeSync(file)};
}

async function oneAtATime() {
  const [ours, bare, disk] = [roundhouse(), echo(), syncer()];
  const times = new Map();
  const floors = [];
  const commands = mixed();
  for (const server of [ours, bare]) await load(server, 4000, 1);
  for (let round = 0; round < 25; round++) {
    const batch = Array.from({length: 320}, () => commands.next().value);
    for (const [method, params] of batch) {
      if (!times.has(method)) times.set(method, []);
      times.get(method).push(await timed(() => ours.call(method, params)));
    }
    for (const command of batch) floors.push((await timed(() => bare.call(...command))) + (await timed(disk.sync)));
  }
  disk.close();
  await Promise.all([ours.end(), bare.end()]);
  const [slowest, worst] = [...times]
    .map(([method, values]) => [method, median(values)])
    .sort((a, b) => b[1] - a[1])[0];
  const floor = ['echo and one `fdatasync`', median(floors), {most: 3}];
  report('One at a time, median', median([...times.values()].flat()), 'ms', ...floor);
  report(`One at a time, the slowest kind (\`${slowest.slice('kernel/'.length)}\`)`, worst, 'ms', ...floor);

  const rates = await compare(3, {
    ours: rateOf(roundhouse, 8000, 1),
    emmett: rateOf(() => peerStore('emmett'), 4000, 1),
  });
  report('One at a time, rate', rates.ours, '/s', 'Emmett', rates.emmett, {least: 2});
}

async function toSubscriber() {
  const where = place();
  const [writer, other] = [roundhouse(where), roundhouse(where)];
  const create = () => writer.call('kernel/create_task', {task_id: randomUUID()});
  const sample = async work => {
    const times = [];
    for (let count = 0; count < 4000; count++) times.push(await work());
    return times.slice(1000);
  };
  async function latencies(reader) {
    const {watermark: cursor} = await reader.call('kernel/watermark');
    const {subscription_id} = await reader.call('kernel/subscribe_events', {cursor});
    const times = await sample(async () => {
      const heard = timed(() => new Promise(resolve => Object.assign(reader, {onNotification: resolve})));
      await create();
      return heard;
    });
    await reader.call('kernel/unsubscribe_events', {subscription_id});
    return quantile(times, 0.99);
  }
  const durable = ['p99 of one command', quantile(await sample(() => timed(create)), 0.99)];
  report('From sending a command until a subscriber has it, p99', await latencies(writer), 'ms', ...durable, {most: 3});
  report('The same, on another daemon', await latencies(other), 'ms', ...durable, {most: 20});
  await Promise.all([writer.end(), other.end()]);
}

export default async function commands() {
  heading('Kernel commands');
  await inFlight();
  await oneAtATime();
  await toSubscriber();
}
