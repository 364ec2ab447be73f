import {Refusal} from '../contract/errors.js';
import {type Books, Clerk, type Signer} from './clerk.js';
import type {FactHead, OwnFacts, RecordFacts} from './facts.js';
import type {Run, Session} from './rows.js';

export const noSession = (sessionId: string): Refusal =>
  new Refusal('not_found', `sessionId ${sessionId} names no session in this store`);

/** One session within one atomic step. */
export class Step extends Clerk {
  constructor(
    books: Books,
    project: string,
    signer: Signer,
    readonly sessionId: string,
  ) {
    super(books, project, signer);
  }

  static open(books: Books, sessionId: string, signer: Signer): Step {
    const row = books.get('session', sessionId);
    if (!row) throw noSession(sessionId);
    return new Step(books, row.project, signer, sessionId);
  }

  /** As it stands after everything written so far. */
  get session(): Session {
    const session = this.#current;
    if (!session) throw noSession(this.sessionId);
    return session;
  }

  get run(): Run {
    const {run} = this.session;
    if (!run) throw new Refusal('no_active_run', `session ${this.sessionId} is idle; start a run with prompt`);
    return run;
  }

  get #current(): Session | undefined {
    return this.books.get('session', this.sessionId)?.body;
  }

  protected override get correlation(): string | undefined {
    return this.#current?.run?.runId;
  }

  requireIdle(): void {
    const {run} = this.session;
    if (!run) return;
    const message = `session ${this.sessionId} has run ${run.runId}; wait for it, steer it, follow up or abort it`;
    throw new Refusal('run_already_active', message, {runId: run.runId});
  }

  fact<T extends keyof OwnFacts>(type: T, fields: OwnFacts[T]): void {
    this.append('session', this.sessionId, type, {...this.#head(), ...fields});
  }

  record<T extends keyof RecordFacts>(type: T, fields: RecordFacts[T] & Partial<FactHead>, cause?: string): void {
    const session = this.#current;
    const place = {record: session?.records ?? 0, branchId: session?.branch.branchId ?? this.sessionId};
    this.append('session', this.sessionId, type, {...this.#head(), ...place, ...fields}, cause);
  }

  #head(): FactHead {
    const run = this.#current?.run;
    return {id: this.newId(), runId: run?.runId, turnId: run?.turnId};
  }
}
