import {maxNoteBytes} from '../../contract/agent/content.js';
import {messageOf} from '../../contract/errors.js';
import type {RunError} from '../../contract/settings.js';
import {EngineFailure} from '../../engines/engine.js';
import type {Transaction} from '../../ledger/ledger.js';
import {type Ending, endRun} from '../../session/ending.js';
import type {Delivery} from '../../session/queue.js';
import type {Run, RunResult, Session, Spend} from '../../session/rows.js';
import {engineTookRun, nextTurn} from '../../session/runs.js';
import type {Step} from '../../session/step.js';
import {requestStop, shutdown, stopForBudget} from '../../session/stopping.js';
import {shorten} from '../../session/text.js';
import type {Pool} from '../engines/pool.js';
import type {Seat} from '../engines/seat.js';
import type {Live} from '../live.js';
import type {Services} from '../services.js';
import type {Terms} from '../terms.js';
import {Desk} from './desk.js';
import {Witness} from './evidence.js';
import {type Excess, Meter} from './meter.js';
import {RunLost, Scribe} from './scribe.js';
import {Turn} from './turn.js';

export type Opening = Delivery | {compact: {instruction?: string}};

export interface RunOrder {
  session: Session;
  run: Run;
  terms: Terms;
  opening: Opening;
  /** For a job's run: its dispatch node, and what the rest of the job has spent. */
  job?: {node: string; spentElsewhere(): Spend};
  /** Called last in the commit that ends the run, with the run as it stood before. */
  onEnding(step: Step, tx: Transaction, run: Run): void;
}

/** How long an engine has to end its turn when asked, before its process is ended. */
const graceMs = {abort: 2000, shutdown: 500};
/** How long a run that seems over its budget may go on while the store is locked. */
const budgetCheckMs = 500;

type Failure = Pick<Ending, 'failure' | 'exitCode'>;

/** Drives one run that this daemon owns, and makes the engine match what the ledger says of it. */
export class Runner {
  /** Resolves once the run has ended, with its result if it was this runner that ended it. Never rejects. */
  readonly ended: Promise<RunResult | undefined>;
  readonly meter: Meter;
  readonly desk: Desk;
  readonly #scribe: Scribe;
  readonly #witness: Witness;
  readonly #stopping = new AbortController();
  #seat: Seat | undefined;
  #turn: Turn | undefined;
  #grace: NodeJS.Timeout | undefined;
  /** A fault of our own, which ends the run. */
  #fault: unknown;

  constructor(
    private readonly services: Services,
    private readonly pool: Pool,
    live: Live,
    readonly order: RunOrder,
  ) {
    const {session, terms, job} = order;
    this.#scribe = new Scribe(services, live, session, {
      look: step => this.#look(step),
      fail: error => this.#fail(error),
    });
    this.desk = new Desk(this.#scribe, terms, services.newId);
    this.meter = new Meter(terms, (message, excess) => this.#exhaust(message, excess), job?.spentElsewhere);
    this.#witness = new Witness(services, terms);
    this.ended = this.#drive();
  }

  /** The ledger may have news for this run. */
  poke(): void {
    this.#scribe.note();
  }

  /** The daemon is stopping. The engine is ended even if the store stays locked. */
  halt(): void {
    this.#stop(step => requestStop(step, shutdown));
    this.#interrupt(graceMs.shutdown);
  }

  async #drive(): Promise<RunResult | undefined> {
    try {
      for (let input: Opening | undefined = this.order.opening; input; ) {
        const failure = await this.#play(input).then(
          () => this.#faultIfAny(),
          error => this.#explain(error),
        );
        input = await this.#advance(failure);
      }
      return this.#scribe.session.lastRun;
    } catch (error) {
      if (!(error instanceof RunLost))
        this.services.log(`Run ${this.order.run.runId} could not be ended: ${messageOf(error)}`);
      return undefined;
    } finally {
      clearTimeout(this.#grace);
      this.meter.setRunning(false);
      await Promise.all([this.#dropSeat(), this.#witness.dispose()]);
    }
  }

  async #play(input: Opening): Promise<void> {
    const {signal} = this.#stopping;
    const {terms} = this.order;
    const {ledger, newId} = this.services;
    const seat = this.#seat ?? (await this.#takeSeat());
    const parts = {ledger, terms, newId, scribe: this.#scribe, desk: this.desk, meter: this.meter, stopping: signal};
    this.#turn = new Turn(seat, parts);
    if ('compact' in input) {
      if (!(await this.#turn.compact(input.compact.instruction))) await this.#dropSeat();
      return;
    }
    await this.#turn.prompt(input);
  }

  async #takeSeat(): Promise<Seat> {
    const {terms, job} = this.order;
    const isFirst = !this.#turn;
    const [seat] = await Promise.all([
      this.pool.take(this.#scribe.session, terms, this.#stopping.signal, () => this.meter.admit()),
      this.#witness.ready,
    ]);
    this.#seat = seat;
    const nativeSession = terms.masker.text(seat.engine.session);
    if (isFirst) this.#scribe.note(step => engineTookRun(step, terms.spec.id, nativeSession, job?.node));
    return seat;
  }

  async #dropSeat(): Promise<void> {
    const seat = this.#seat;
    this.#seat = undefined;
    await seat?.engine.stop();
  }

  #faultIfAny(): Promise<Failure> | Failure {
    return this.#fault === undefined ? {} : this.#explain(this.#fault);
  }

  async #explain(thrown: unknown): Promise<Failure> {
    const error = this.#fault ?? thrown;
    const known = error instanceof EngineFailure ? error : undefined;
    if (!known || known.code === 'engine_crashed') await this.#dropSeat();
    const message =
      shorten(this.order.terms.masker.text(messageOf(error)), maxNoteBytes) || 'The engine gave no reason.';
    const failure: RunError = {code: known?.code ?? 'other', message, retryAt: known?.more.retryAt};
    return {failure, exitCode: known?.more.exitCode};
  }

  /** Opens the next turn, or ends the run. The commit that ends it is one that sees no message waiting. */
  async #advance(failure: Failure): Promise<Delivery | undefined> {
    const next = {carried: this.#turn?.carried, joinSteers: this.order.terms.traits.remembers};
    const open = (step: Step): Delivery | undefined => (failure.failure ? undefined : nextTurn(step, next));
    const delivery = (next.carried || this.#scribe.session.queue.length > 0) && (await this.#scribe.write(open));
    if (delivery) return delivery;
    const evidence = await this.#witness.gather(this.#scribe.session);
    const {spent} = this.meter;
    return this.#scribe.write((step, tx) => open(step) ?? this.#end(step, tx, {...failure, ...evidence, spent}));
  }

  #end(step: Step, tx: Transaction, ending: Ending): undefined {
    const {run} = step;
    endRun(step, ending);
    const {session} = step;
    tx.afterCommit(() => {
      clearTimeout(this.#grace);
      if (this.#seat) this.pool.park(this.#seat, session, this.order.terms);
      this.#seat = undefined;
    });
    this.order.onEnding(step, tx, run);
    return undefined;
  }

  #look(step: Step): () => void {
    const {runId, attemptId} = this.order.run;
    const {run} = step.session;
    const attempt = step.books.get('attempt', attemptId)?.body;
    const answer = this.desk.look(step);
    return () => {
      answer();
      if (run?.runId !== runId) {
        this.desk.abandon();
        this.#interrupt();
      } else if (run.stop) this.#interrupt();
      else if (attempt?.state === 'unknown') {
        this.#stop(later => requestStop(later, {code: 'other', message: "The attempt's lease expired."}));
      } else {
        this.meter.setBudget(attempt?.budget);
        this.meter.setRunning(!run.pending);
        this.#turn?.steer();
      }
    };
  }

  /** Another daemon may just have raised the cap, so the budget in the ledger decides. */
  #exhaust(message: string, excess: Excess): void {
    if (this.#stopping.signal.aborted) return;
    const timer = setTimeout(() => this.#stop(step => stopForBudget(step, message)), budgetCheckMs);
    const decided = (): void => clearTimeout(timer);
    this.#scribe
      .write(step => {
        const reason = excess(step.books.get('attempt', this.order.run.attemptId)?.body.budget);
        if (reason) stopForBudget(step, reason);
      })
      .then(decided, decided);
  }

  #fail(error: unknown): void {
    this.#fault ??= error;
    this.desk.abandon();
    this.#interrupt();
  }

  #stop(record: (step: Step) => void): void {
    if (this.#stopping.signal.aborted) return;
    this.#scribe.note(record);
    this.#interrupt();
  }

  #interrupt(shorterGraceMs?: number): void {
    if (this.#stopping.signal.aborted && shorterGraceMs === undefined) return;
    this.#stopping.abort();
    this.#seat?.engine.interrupt();
    clearTimeout(this.#grace);
    if (this.#seat) this.#grace = setTimeout(() => this.#dropSeat(), shorterGraceMs ?? graceMs.abort);
  }
}
