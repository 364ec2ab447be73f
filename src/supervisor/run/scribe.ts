import type {Transaction} from '../../ledger/ledger.js';
import type {Session} from '../../session/rows.js';
import {Step} from '../../session/step.js';
import {type EventBody, liveRoom, toEnvelope} from '../../session/views/events.js';
import type {Live} from '../live.js';
import {persist} from '../persist.js';
import {ownSigner, type Services} from '../services.js';

/** It may be run more than once, so it has no effects but through its arguments. */
export type Writing<T> = (step: Step, tx: Transaction) => T;

type Entry =
  {live: EventBody} | {write: Writing<unknown>; resolve?(value: unknown): void; reject?(error: unknown): void};

/** The session has moved on, so this run may write no more. */
export class RunLost extends Error {}

export interface Reader {
  /** Called last in each commit. What it returns is called once that commit is on disk. */
  look(step: Step): () => void;
  fail(error: unknown): void;
}

const maxGroup = 128;
const congestedAt = 4 * maxGroup;
const skipped = Symbol('skipped');

/**
 * Writes one run's steps in order. Those that gather while a commit is in flight share the next. Live events wait
 * their turn among them, so that a client sees everything in the engine's order.
 */
export class Scribe {
  /** The session as of the last commit. */
  session: Session;
  #entries: Entry[] = [];
  #draining: Promise<void> | undefined;
  #group: Promise<void> | undefined;
  #logged = 0;
  #liveCount = 0;
  readonly #runId: string | undefined;

  constructor(
    private readonly services: Services,
    private readonly live: Live,
    session: Session,
    private readonly reader: Reader,
  ) {
    this.session = session;
    this.#runId = session.run?.runId;
  }

  /** Live events are numbered from the newest fact, so a long stream needs a fact now and then. */
  get needsFact(): boolean {
    return this.#liveCount > liveRoom / 2;
  }

  write<T>(write: Writing<T>): Promise<T> {
    return new Promise((resolve, reject) => this.#add({write, resolve, reject}));
  }

  /** A write that nobody waits for. With nothing to write it still shows the reader the newest state. */
  note(write: Writing<void> = () => {}): void {
    this.#add({write});
  }

  announce(live: EventBody): void {
    if (this.#draining) this.#entries.push({live});
    else this.#offer(live, this.session, this.services.ledger.head);
  }

  congestion(): Promise<void> | undefined {
    if (this.#entries.length < congestedAt) return undefined;
    return this.#group?.then(() => this.congestion());
  }

  #add(entry: Entry): void {
    this.#entries.push(entry);
    this.#draining ??= this.#drain();
  }

  async #drain(): Promise<void> {
    // The rest of what the engine said in this chunk joins the first commit.
    await undefined;
    for (let [first] = this.#entries; first; [first] = this.#entries) {
      if ('live' in first) {
        this.#entries.shift();
        this.#offer(first.live, this.session, this.services.ledger.head);
      } else {
        this.#group = this.#commit(this.#entries.splice(0, maxGroup));
        await this.#group;
      }
    }
    this.#draining = undefined;
  }

  async #commit(group: Entry[]): Promise<void> {
    try {
      const {results, session, seen} = await persist(this.services, tx => {
        const step = Step.open(tx, this.session.sessionId, ownSigner(this.services));
        const results = group.map(entry => this.#perform(entry, step, tx));
        return {results, session: step.session, seen: this.reader.look(step)};
      });
      this.session = session;
      group.forEach((entry, index) => {
        if ('live' in entry) return;
        if (results[index] === skipped) entry.reject?.(new RunLost());
        else entry.resolve?.(results[index]);
      });
      seen();
    } catch (error) {
      this.reader.fail(error);
      for (const entry of group) if ('write' in entry) entry.reject?.(error);
    }
  }

  #perform(entry: Entry, step: Step, tx: Transaction): unknown {
    const {session} = step;
    if (session.run?.runId !== this.#runId) return skipped;
    if ('write' in entry) return entry.write(step, tx);
    const {head} = tx;
    return tx.afterCommit(() => this.#offer(entry.live, session, head));
  }

  #offer(body: EventBody, {sessionId, run}: Session, logged: number): void {
    if (!run || run.runId !== this.#runId) return;
    this.#liveCount = logged === this.#logged ? this.#liveCount + 1 : 1;
    this.#logged = logged;
    const {runId, turnId} = run;
    const stamp = {eventId: this.services.newId(), timestamp: new Date().toISOString()};
    this.live.offer(toEnvelope(body, {...stamp, sessionId, runId, turnId, logged, live: this.#liveCount}));
  }
}
