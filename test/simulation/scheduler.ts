// Virtual time. One task runs at a time, with every promise that it sets off, so the seed alone decides the order.
import {setImmediate as drained} from 'node:timers/promises';
import type {Random} from '../support/random.js';

/** What a task belongs to. A dead process runs nothing more, and a paused one runs its tasks late. */
export class Process {
  isAlive = true;
  pausedUntil = 0;

  constructor(readonly name: string) {}
}

export class Task {
  isCancelled = false;

  constructor(
    public due: number,
    readonly process: Process,
    readonly action: () => unknown,
  ) {}

  unref() {
    return this;
  }
}

export class Scheduler {
  /** In ms since the history began. */
  now = 0;
  /** The clients and the faults. */
  readonly outside = new Process('outside');
  current = this.outside;
  /** The next to run is last. */
  readonly #tasks: Task[] = [];

  constructor(private readonly random: Random) {}

  /** If the action returns a promise, nothing else runs until it settles: that is how real I/O is kept in order. */
  after(ms: number, action: () => unknown, process = this.current): Task {
    const task = new Task(this.now + ms, process, action);
    this.#insert(task);
    return task;
  }

  sleep(ms: number): Promise<void> {
    return new Promise(resolve => this.after(ms, resolve));
  }

  /** Mostly near `usualMs`, and now and then far longer, which is what opens the narrow races. */
  latency(usualMs = 1): number {
    return this.random.fraction() * usualMs * (this.random.chance(0.06) ? 60 : 2);
  }

  /** False if the condition was still unmet after `withinMs` of virtual time. */
  async runUntil(isMet: () => boolean, withinMs: number): Promise<boolean> {
    const deadline = this.now + withinMs;
    while (!isMet()) {
      const task = this.#tasks.pop();
      if (!task || task.due > deadline) return false;
      if (task.isCancelled || !task.process.isAlive) continue;
      this.now = task.due;
      if (task.process.pausedUntil > this.now) {
        task.due = task.process.pausedUntil;
        this.#insert(task);
        continue;
      }
      this.current = task.process;
      await task.action();
      await drained();
    }
    return true;
  }

  #insert(task: Task): void {
    this.#tasks.splice(this.#tasks.findLastIndex(({due}) => due > task.due) + 1, 0, task);
  }
}
