import {Refusal} from '../../contract/errors.js';
import {type Books, Clerk, type Signer} from '../clerk.js';
import {Step} from '../step.js';
import type {Job, JobFacts, Lane} from './rows.js';

export const noJob = (taskId: string): Refusal =>
  new Refusal('not_found', `taskId ${taskId} names no job in this store; work/run starts one`);

/** The dispatch node that a job's runs hang under. */
export const nodeOf = (taskId: string): string => `job:${taskId}`;

/** One job within one atomic step. */
export class JobStep extends Clerk {
  constructor(
    books: Books,
    project: string,
    signer: Signer,
    readonly taskId: string,
  ) {
    super(books, project, signer);
  }

  static open(books: Books, taskId: string, signer: Signer): JobStep {
    const row = books.get('job', taskId);
    if (!row) throw noJob(taskId);
    return new JobStep(books, row.project, signer, taskId);
  }

  get job(): Job {
    const row = this.books.get('job', this.taskId);
    if (!row) throw noJob(this.taskId);
    return row.body;
  }

  lane(index: number): Lane {
    const lane = this.job.lanes[index];
    if (!lane) throw new RangeError(`job ${this.taskId} has no lane ${index}`);
    return lane;
  }

  session({sessionId}: Lane): Step {
    return new Step(this.books, this.project, this.signer, sessionId);
  }

  fact<T extends keyof JobFacts>(type: T, fields: JobFacts[T]): void {
    this.append('job', this.taskId, type, fields);
  }
}
