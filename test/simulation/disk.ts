// The real store, with each call made and answered when the scheduler says, and with faults around its commits.
import {Refusal} from '../../src/contract/errors.js';
import type {Commit, Reads, Store, Tip, Writer} from '../../src/store/store.js';
import {checkCommit} from './invariants.js';
import type {Process} from './scheduler.js';
import type {World} from './world.js';

export interface Risks {
  /** Of dying just before, or just after, each commit. */
  crash: number;
  /** That a commit finds the disk full. It then stays full for a while. */
  full: number;
  /** That a read fails. */
  unreadable: number;
}

export class Disk {
  tip: Tip;
  #lockHolder: Process | undefined;
  #fullUntil = 0;

  constructor(
    private readonly world: World,
    private readonly real: Store,
    private readonly risks: Risks,
  ) {
    this.tip = real.openedAt;
  }

  /** The store as one daemon meets it. */
  mount(process: Process, crash: (how: string) => void): Store {
    const {real} = this;
    const writer: Writer = {
      check: beliefs => this.#read(() => real.log.check(beliefs)),
      commit: commit => this.#call(() => this.#commit(process, commit, crash)),
    };
    const reads = Object.entries(real.reads).map(([name, read]) => [
      name,
      (...args: unknown[]) => this.#read(() => read(...args)),
    ]);
    return {
      openedAt: this.tip,
      log: {...writer, locked: work => this.locked(process, () => work(writer))},
      reads: Object.fromEntries(reads) as Reads,
      blobs: real.blobs,
      close: async () => {},
    };
  }

  async locked<T>(process: Process, work: () => Promise<T>): Promise<T> {
    const {scheduler} = this.world;
    do await scheduler.sleep(scheduler.latency(this.#isLockedAgainst(process) ? 8 : 1));
    while (this.#isLockedAgainst(process));
    this.#lockHolder = process;
    try {
      return await work();
    } finally {
      this.#lockHolder = undefined;
    }
  }

  #isLockedAgainst(process: Process): boolean {
    return this.#lockHolder !== undefined && this.#lockHolder !== process && this.#lockHolder.isAlive;
  }

  async #commit(process: Process, commit: Commit, crash: (how: string) => void): Promise<Tip | 'stale' | 'busy'> {
    const {world, risks} = this;
    const {now} = world.scheduler;
    if (this.#isLockedAgainst(process)) return 'busy';
    if (world.fault(risks.crash)) {
      crash('crash before a commit');
      return 'busy';
    }
    if (world.fault(risks.full)) this.#fullUntil = now + world.scheduler.latency(30);
    if (now < this.#fullUntil) {
      world.note('failed write');
      throw new Refusal('storage', 'database or disk is full.');
    }
    const outcome = await this.real.log.commit(commit);
    if (typeof outcome === 'string') {
      world.note('stale commit');
      return outcome;
    }
    this.tip = outcome;
    world.count('commit');
    checkCommit(world, world.journal.add(commit, process.name));
    if (world.fault(risks.crash)) crash('crash after a commit');
    return outcome;
  }

  #read<T>(read: () => Promise<T>): Promise<T> {
    return this.#call(async () => {
      if (!this.world.fault(this.risks.unreadable)) return read();
      this.world.note('failed read');
      throw new Refusal('storage', 'disk I/O error.');
    });
  }

  /** The answer is a task of its own, so that others can act between a call's effect and its return. */
  #call<T>(call: () => Promise<T>): Promise<T> {
    const {scheduler} = this.world;
    const later = (action: () => unknown) => scheduler.after(scheduler.latency(0.5), action);
    return new Promise((resolve, reject) => {
      later(() =>
        call().then(
          value => void later(() => resolve(value)),
          error => void later(() => reject(error)),
        ),
      );
    });
  }
}
