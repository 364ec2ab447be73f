import type {Log, Tip, Writer} from '../store/store.js';
import {Batch, type Job} from './batch.js';
import {RowCache} from './cache.js';
import type {Draft} from './draft.js';

export interface LoopOptions {
  log: Log;
  tip: Tip;
  now(): Date;
  /** Publishes a batch that is on disk and answers its steps. The next batch waits for a promise, if one is returned. */
  settle(batch: Batch): Promise<void> | undefined;
}

/** After a wrong guess, this many batches check their guesses before they write. */
const cautiousBatches = 4;

/**
 * Half of the steps in play, within bounds. With a client's whole window in one commit, this thread would be idle while
 * the store's thread writes it.
 */
const batchSteps = (inPlay: number): number => Math.min(Math.max(128, Math.ceil(inPlay / 2)), 256);

/**
 * Takes every waiting step, decides them in memory and writes them in one statement, which fails if another process
 * has moved the head or a guess was wrong. Only then does it take the write lock and decide again.
 */
export class CommitLoop {
  readonly #cache = new RowCache();
  #queue: Job[] = [];
  #tip: Tip;
  #caution = 0;
  #hold: {jobs: Job[]; released: Promise<void>} | undefined;
  #running: Promise<void> | undefined;

  constructor(private readonly options: LoopOptions) {
    this.#tip = options.tip;
  }

  run<T>(step: (draft: Draft) => T): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.#hold) this.#hold.jobs.push({step, resolve, reject});
      else this.#enqueue({step, resolve, reject});
    });
  }

  /** The steps given from now on wait for `ready`, and fail if it does. */
  holdUntil(ready: Promise<void>): void {
    const jobs: Job[] = [];
    const release = (handle: (job: Job) => void) => {
      this.#hold = undefined;
      for (const job of jobs) handle(job);
    };
    const released = ready.then(
      () => release(job => this.#enqueue(job)),
      error => release(job => job.reject(error)),
    );
    this.#hold = {jobs, released};
  }

  /** Resolves once no step is waiting. */
  async idle(): Promise<void> {
    while (this.#hold || this.#running) await (this.#hold?.released ?? this.#running);
  }

  #enqueue(job: Job): void {
    this.#queue.push(job);
    this.#running ??= this.#drain();
  }

  async #drain(): Promise<void> {
    // Lets the steps that are given in this tick join the first batch.
    await undefined;
    for (let taken = 0; this.#queue.length > 0; ) {
      const jobs = this.#queue.splice(0, batchSteps(taken + this.#queue.length));
      const batch = new Batch(jobs, this.#cache, rest => this.#queue.unshift(...rest));
      taken = jobs.length;
      if (!(await this.#finish(batch))) continue;
      const settling = this.options.settle(batch);
      if (settling) await settling;
    }
    this.#running = undefined;
  }

  /** False if the batch had to be rejected whole. */
  async #finish(batch: Batch): Promise<boolean> {
    for (;;) {
      try {
        await this.#commit(batch);
        return true;
      } catch (error) {
        if (batch.failWrites(error)) continue;
        batch.reject(error);
        return false;
      }
    }
  }

  async #commit(batch: Batch): Promise<void> {
    const {log} = this.options;
    this.#decide(batch);
    const cautious = this.#caution > 0 && batch.known.hasGuesses;
    if (!batch.draft.writes || batch.doubtful || cautious) await this.#check(batch, log);
    if (!batch.draft.writes) return;
    const outcome = await log.commit(batch.draft.toCommit(this.#tip));
    if (typeof outcome !== 'string') return this.#committed(batch, outcome);
    if (outcome === 'busy') {
      // A retry looks like a write until its key is looked up, and neither it nor a read should wait for the lock.
      await this.#check(batch, log);
      if (!batch.draft.writes) return;
      if (batch.keepReadsOnly()) return this.#commit(batch);
    }
    const tip = await log.locked(writer => this.#commitLocked(batch, writer));
    if (tip) this.#committed(batch, tip);
  }

  async #commitLocked(batch: Batch, writer: Writer): Promise<Tip | undefined> {
    for (;;) {
      await this.#check(batch, writer);
      if (!batch.draft.writes) return undefined;
      const outcome = await writer.commit(batch.draft.toCommit(this.#tip));
      if (typeof outcome !== 'string') return outcome;
    }
  }

  /** Decides again until the batch rests on what the store holds, or on guesses that its commit will check. */
  async #check(batch: Batch, writer: Writer): Promise<void> {
    this.#caution--;
    for (let round = 0; ; round++) {
      const corrections = await writer.check(batch.known.beliefs('all'));
      const moved = corrections.tip.sequence !== this.#tip.sequence;
      const wrong = corrections.rows.length + corrections.keys.length > 0;
      if (moved) this.#cache.doubtAll();
      else if (wrong && !batch.doubtful && batch.draft.writes) this.#caution = cautiousBatches;
      this.#tip = corrections.tip;
      batch.known.correct(corrections);
      // Reads that are still right need not chase a head that keeps moving.
      if (!wrong && (!moved || (round > 0 && !batch.draft.writes))) return;
      this.#decide(batch);
      if (!batch.known.hasGuesses || (batch.draft.writes && !batch.doubtful)) return;
    }
  }

  #decide(batch: Batch): void {
    batch.decide(this.#tip.sequence, this.options.now().toISOString());
  }

  #committed(batch: Batch, tip: Tip): void {
    this.#tip = tip;
    batch.known.confirm();
    for (const [{key}, row] of batch.draft.rows.written) this.#cache.set(key, row ?? undefined);
  }
}
