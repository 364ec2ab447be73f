// Stands in for the clock, and for the modules that would wait on the system: file locks, file watching, git and
// gate commands. simulate.ts puts these in their places.
import {mkdirSync} from 'node:fs';
import {Refusal} from '../../src/contract/errors.js';
import type {ShellCommand, ShellResult} from '../../src/workspace/gate.js';
import type {Task} from './scheduler.js';
import type {World} from './world.js';

let world: World;

export function enter(next: World): void {
  world = next;
}

const epoch = Date.UTC(2030, 0, 1);
const pause = (usualMs: number) => world.scheduler.sleep(world.scheduler.latency(usualMs));

class VirtualDate extends Date {
  constructor(time: string | number = VirtualDate.now()) {
    super(time);
  }

  static override now() {
    return epoch + Math.floor(world.scheduler.now);
  }
}

function cancel(task?: Task) {
  if (task) task.isCancelled = true;
}

export function useVirtualClock(): void {
  performance.now = () => world.scheduler.now;
  Object.assign(globalThis, {
    Date: VirtualDate,
    setTimeout: (action: () => void, ms = 1) => world.scheduler.after(Math.max(1, ms), () => void action()),
    setImmediate: (action: () => void) => world.scheduler.after(0, () => void action()),
    clearTimeout: cancel,
    clearImmediate: cancel,
  });
}

export const setTimeout = (ms: number) => world.scheduler.sleep(ms);

export const mkdir = async (path: string) => mkdirSync(path, {recursive: true});

/** The workspace has no links. */
export const realpath = (path: string) => pause(0.2).then(() => path);
export const readlink = async () => undefined;

const bells = new WeakMap<World, Set<Bell>>();

/** A ring may be late or lost, and then only the poll finds the commit. */
export class Bell {
  readonly #process = world.scheduler.current;
  readonly #peers = bells.get(world) ?? new Set();
  #poll: Task | undefined;

  constructor(
    _folder: string,
    _daemon: string,
    private readonly wake: () => void,
  ) {
    bells.set(world, this.#peers.add(this));
    this.#schedulePoll();
  }

  ring() {
    const {scheduler, random} = world;
    for (const peer of this.#peers) {
      if (peer === this || random.chance(0.1)) continue;
      scheduler.after(scheduler.latency(3), () => this.#peers.has(peer) && peer.wake(), peer.#process);
    }
  }

  close() {
    this.#peers.delete(this);
    cancel(this.#poll);
  }

  #schedulePoll() {
    this.#poll = world.scheduler.after(1000, () => {
      this.wake();
      this.#schedulePoll();
    });
  }
}

export class Presence {
  constructor(
    _folder: string,
    private readonly daemon: string,
  ) {}

  async claim() {
    await pause(2);
    if (world.fault(0.02)) throw new Refusal('storage', 'No lock.');
    world.claims.add(this.daemon);
  }

  async isAlive(daemon: string) {
    await pause(1);
    const isHeld = daemon === this.daemon || (world.claims.has(daemon) && world.processes.get(daemon)!.isAlive);
    await pause(1);
    return isHeld;
  }

  async release() {
    world.claims.delete(this.daemon);
  }
}

export async function runShell({signal}: ShellCommand): Promise<ShellResult> {
  await pause(20);
  if (signal?.aborted) return {timedOut: false, output: ''};
  return {exitCode: world.random.below(2), timedOut: false, output: 'checked'};
}

async function git<T>(result: T): Promise<T> {
  await pause(10);
  if (world.fault(0.04)) throw new Error('git failed');
  return result;
}

export const inspectRepository = (root: string) => git({root, prefix: '', baseSha: 'a'.repeat(40), dirty: false});
export const createWorktree = () => git(undefined);
export const commitWorktree = () => git({headSha: 'b'.repeat(40)});
