import {totalmem} from 'node:os';
import pLimit from 'p-limit';
import type {Session} from '../../session/rows.js';
import type {Services} from '../services.js';
import type {Terms} from '../terms.js';
import {launchKey, Seat} from './seat.js';

/** An engine takes 140 to 550 MB. */
const defaultMaxEngines = (): number => Math.max(4, Math.floor(totalmem() / 2 ** 29));
const defaultIdleMs = 60_000;

/** A warm engine holds the right context only while nothing else has run on the session, and no branch has changed. */
const lineageOf = ({branch, lastRun}: Session): string => `${branch.branchId} ${lastRun?.runId}`;

interface Idle {
  seat: Seat;
  lineage: string;
  timer: NodeJS.Timeout;
}

/** The engine processes: started on first need, capped in number, kept warm for a while. */
export class Pool {
  readonly #slots = pLimit(1);
  /** Oldest first. */
  readonly #idle = new Map<string, Idle>();
  /** Every process that has not yet exited, with its session. */
  readonly #seats = new Map<Seat, string>();
  #isClosing = false;

  constructor(private readonly services: Services) {}

  /** Some running engine that was started this way. */
  find(key: string): Seat | undefined {
    return [...this.#seats.keys()].find(seat => seat.key === key);
  }

  /** `onAdmitted` is called once the run no longer waits for a place under the cap. */
  async take(session: Session, terms: Terms, signal: AbortSignal, onAdmitted: () => void): Promise<Seat> {
    const {sessionId, branch} = session;
    const warm = this.#unpark(sessionId);
    const fits = warm?.lineage === lineageOf(session) && warm.seat.key === launchKey(terms);
    if (fits && (await warm.seat.configure(terms.settings))) {
      onAdmitted();
      return warm.seat;
    }
    // Some engines refuse to resume a session that another process still has open.
    await this.#stop(owner => owner === sessionId);
    const free = await this.#slot(terms, signal);
    onAdmitted();
    try {
      const {engines, log} = this.services;
      const seat = await Seat.open(engines, terms, {native: branch.native, signal, log});
      this.#seats.set(seat, sessionId);
      void seat.engine.exited.then(() => {
        this.#seats.delete(seat);
        if (this.#idle.get(sessionId)?.seat === seat) this.#unpark(sessionId);
        free();
      });
      return seat;
    } catch (error) {
      free();
      throw error;
    }
  }

  /** `session` is as its run left it. */
  park(seat: Seat, session: Session, {caller}: Terms): void {
    if (!this.#seats.has(seat)) return;
    const {sessionId} = session;
    const timer = setTimeout(() => this.release(sessionId), caller.config.engineIdleMs ?? defaultIdleMs).unref();
    this.#idle.set(sessionId, {seat, lineage: lineageOf(session), timer});
    if (this.#isClosing || this.#slots.pendingCount > 0) void this.release(sessionId);
  }

  /** Stops the session's engine, unless a run has it. */
  async release(sessionId: string): Promise<void> {
    await this.#unpark(sessionId)?.seat.engine.stop();
  }

  /** From now on no engine is kept warm. */
  async releaseAll(): Promise<void> {
    this.#isClosing = true;
    await Promise.all([...this.#idle.keys()].map(sessionId => this.release(sessionId)));
  }

  stopAll(): Promise<void> {
    return this.#stop(() => true);
  }

  async #stop(matches: (sessionId: string) => boolean): Promise<void> {
    await Promise.all([...this.#seats].map(([seat, sessionId]) => matches(sessionId) && seat.engine.stop()));
  }

  #unpark(sessionId: string): Idle | undefined {
    const idle = this.#idle.get(sessionId);
    clearTimeout(idle?.timer);
    this.#idle.delete(sessionId);
    return idle;
  }

  /** Resolves with the way to give the slot back. */
  #slot({caller}: Terms, signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted();
    const slots = this.#slots;
    slots.concurrency = caller.config.maxEngines ?? defaultMaxEngines();
    const [oldest] = this.#idle.keys();
    if (oldest !== undefined && slots.activeCount + slots.pendingCount >= slots.concurrency) void this.release(oldest);
    return new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason), {once: true});
      void slots(() => (signal.aborted ? undefined : new Promise<void>(free => resolve(free))));
    });
  }
}
