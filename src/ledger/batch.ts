import type {RowCache} from './cache.js';
import {Draft} from './draft.js';
import {Knowledge} from './knowledge.js';

export interface Job {
  step(draft: Draft): unknown;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

export interface Outcome {
  job: Job;
  threw: boolean;
  /** What the step returned or threw. */
  result: unknown;
  wrote: boolean;
  /** The length of the draft's outputs after this step. */
  outputsEnd: number;
}

/** Bounds how long the write lock is held, and what a commit takes in memory. */
const maxBatchBytes = 4 * 2 ** 20;

/** Steps that are decided together, perhaps several times, and committed as one. */
export class Batch {
  readonly known: Knowledge;
  draft: Draft;
  outcomes: Outcome[] = [];
  /** A step failed after a guess about a row, so that guess is probably wrong. */
  doubtful = false;

  constructor(
    private readonly jobs: Job[],
    cache: RowCache,
    private readonly giveBack: (jobs: Job[]) => void,
  ) {
    this.known = new Knowledge(cache);
    this.draft = new Draft(this.known, 0, '');
  }

  decide(head: number, now: string): void {
    this.draft = new Draft(this.known, head, now);
    this.outcomes = [];
    this.doubtful = false;
    for (const job of this.jobs) {
      this.outcomes.push(this.#run(job));
      if (this.draft.bytes >= maxBatchBytes) break;
    }
    this.#keep(this.outcomes.length);
  }

  /** Gives back the first step that writes and those behind it, if any are ahead of it. */
  keepReadsOnly(): boolean {
    const firstWrite = this.outcomes.findIndex(({wrote}) => wrote);
    if (firstWrite > 0) this.#keep(firstWrite);
    return firstWrite > 0;
  }

  /** Makes the steps that wrote fail, so that the rest can be decided again without them. False if none wrote. */
  failWrites(error: unknown): boolean {
    const writers = this.outcomes.filter(({wrote}) => wrote);
    for (const {job} of writers) {
      job.step = () => {
        throw error;
      };
    }
    return writers.length > 0;
  }

  reject(error: unknown): void {
    for (const job of this.jobs) job.reject(error);
  }

  #keep(count: number): void {
    if (count < this.jobs.length) this.giveBack(this.jobs.splice(count));
  }

  #run(job: Job): Outcome {
    const {draft, known} = this;
    const {rowGuesses} = known;
    const mark = draft.mark();
    try {
      const result = job.step(draft);
      return {job, threw: false, result, wrote: draft.keep(mark), outputsEnd: draft.outputs.length};
    } catch (result) {
      draft.undo(mark);
      this.doubtful ||= known.rowGuesses > rowGuesses;
      return {job, threw: true, result, wrote: false, outputsEnd: draft.outputs.length};
    }
  }
}
