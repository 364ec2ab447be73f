// One history: a storm of requests and faults, a calm in which everything must come to rest, and then the checks.
import {verify} from '../../src/ledger/maintenance/verify.js';
import {openStore} from '../../src/store/open.js';
import type {Store} from '../../src/store/store.js';
import {checkRecords} from '../support/replay.js';
import type {Request} from './client.js';
import {Commands} from './commands.js';
import {Disk} from './disk.js';
import {Host} from './host.js';
import {checkOutcome} from './outcome.js';
import {Process} from './scheduler.js';
import type {World} from './world.js';

/** In virtual ms. No engine, approval or fault lasts a tenth of it. */
const patienceMs = 60_000;

class History {
  readonly #hosts: Host[] = [];
  readonly #requests: Request[] = [];
  readonly #commands: Commands;
  readonly #disk: Disk;
  readonly #daemons: number;

  constructor(
    private readonly world: World,
    store: Store,
  ) {
    const {random} = world;
    this.#commands = new Commands(world);
    this.#daemons = random.pick([1, 2, 2, 3]);
    this.#disk = new Disk(world, store, {
      crash: random.pick([0, 0.01, 0.04]),
      full: random.pick([0, 0, 0.05]),
      unreadable: random.pick([0, 0, 0, 0.02]),
    });
  }

  async play(): Promise<void> {
    const {world} = this;
    const isOpen = () =>
      world.journal.bodies('session').some(({run}) => run) ||
      world.journal.bodies('job').some(({state}) => state === 'working');
    await this.#stage('the storm', () => this.#storm());
    world.isStormy = false;
    this.#replaceTheDead();
    await this.#reach('the calm', () => this.#hosts.every(host => host.isAtRest) && !isOpen());
    await this.#stage('reading back', () => this.#readBack());
    for (const host of this.#hosts) if (host.isServing) host.stop();
    await this.#reach('the last stop', () => this.#hosts.every(host => !host.process.isAlive));
    const clients = this.#hosts.flatMap(host => host.clients);
    if (world.violations.length === 0) checkOutcome(world, this.#requests, clients);
  }

  async #reach(name: string, isMet: () => boolean): Promise<void> {
    const {violations, scheduler} = this.world;
    const isReached = await scheduler.runUntil(() => violations.length > 0 || isMet(), patienceMs);
    this.world.demand(isReached, 'nothing hangs', name);
  }

  #stage(name: string, work: () => Promise<void>): Promise<void> {
    const {scheduler} = this.world;
    let isDone = false;
    const finish = () => {
      isDone = true;
    };
    scheduler.after(0, () => void work().then(finish), scheduler.outside);
    return this.#reach(name, () => isDone);
  }

  #replaceTheDead(): void {
    const staying = this.#hosts.filter(host => host.process.isAlive && !host.isStopping).length;
    for (let count = staying; count < this.#daemons; count++) this.#hosts.push(new Host(this.world, this.#disk));
  }

  async #storm(): Promise<void> {
    const {random, scheduler} = this.world;
    const pace = random.pick([4, 12, 30]);
    for (let left = 12 + random.below(24); left > 0; ) {
      await scheduler.sleep(random.chance(0.2) ? 0 : scheduler.latency(pace));
      this.#replaceTheDead();
      const host = random.pick(this.#hosts.filter(each => each.isServing));
      if (!host) continue;
      left--;
      if (random.chance(0.06)) this.#harm(host);
      else void random.pick(host.clients).send(this.#nextRequest());
    }
    await scheduler.sleep(scheduler.latency(100));
  }

  #nextRequest(): Request {
    const {random} = this.world;
    if (this.#requests.length > 0 && random.chance(0.1)) return random.pick(this.#requests.slice(-4));
    this.#requests.push(this.#commands.next());
    return this.#requests.at(-1)!;
  }

  #harm(host: Host): void {
    const {random, scheduler} = this.world;
    const ms = random.below(1500);
    const harm = random.pick(['kill', 'stop', 'pause', 'held lock'] as const);
    if (harm === 'kill') host.crash('crash at any moment');
    else if (harm === 'stop') host.stop();
    else {
      this.world.note(harm);
      if (harm === 'pause') host.process.pausedUntil = scheduler.now + ms;
      else void this.#disk.locked(new Process('stranger'), () => scheduler.sleep(ms));
    }
  }

  /** A client reads each session's records, which must replay, and sees what is still queued. */
  async #readBack(): Promise<void> {
    const {world} = this;
    const [client] = this.#hosts.find(host => host.isServing)!.clients;
    for (const {sessionId, queue} of world.journal.bodies('session')) {
      const {queued} = await client.send({method: 'agent/state', params: {sessionId}});
      const {records} = await client.send({method: 'agent/records', params: {sessionId, limit: 65_536}});
      const now = world.journal.rows('session').get(sessionId).queue;
      world.demand(queued.length <= queue.length && queued.length >= now.length, 'a queued message is shown', queued);
      try {
        checkRecords(records);
      } catch (error) {
        world.demand(false, 'records keep to the agent contract', String(error));
      }
    }
  }
}

/** Returns the hash at the head of the log, which stands for the whole history. */
export async function playHistory(world: World): Promise<string | undefined> {
  const store = await openStore(world.folder);
  try {
    await new History(world, store).play();
    const verdict = await verify(world.folder);
    world.demand(verdict.ok && verdict.events === world.journal.events.length, 'rows equal a replay', verdict);
    return verdict.ok ? verdict.head_hash : undefined;
  } finally {
    await store.close();
  }
}
