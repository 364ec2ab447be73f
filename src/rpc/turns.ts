import type {MethodKind} from '../contract/method.js';

/** Each may hold a page of a few MiB. */
const maxReads = 8;

/** A request's place in the order, from when it starts. */
export interface Turn {
  /** No later request starts until what this returns is called, or the turn ends. */
  hold(): () => void;
  /** The request holds nothing back any more. */
  end(): void;
}

interface Waiting {
  kind: MethodKind;
  start(turn: Turn): void;
  next?: Waiting;
}

/**
 * Starts one connection's requests in the order sent. Commands run together, so that they share a commit, and so do
 * reads; but the two never overlap, or a read could miss an earlier command or see a later one.
 */
export class Turns {
  readonly #running = {command: 0, read: 0, wait: 0};
  #first: Waiting | undefined;
  #last: Waiting | undefined;
  #holds = 0;
  #isAdvancing = false;

  /** While `stalled` gives a promise, nothing starts. */
  constructor(private readonly stalled: () => Promise<void> | undefined) {}

  add(kind: MethodKind, start: Waiting['start']): void {
    const waiting = {kind, start};
    if (this.#first && this.#last) this.#last.next = waiting;
    else this.#first = waiting;
    this.#last = waiting;
    this.#advance();
  }

  #mayStart(kind: MethodKind): boolean {
    const {command, read} = this.#running;
    if (this.#holds > 0) return false;
    return kind === 'command' ? read === 0 : command === 0 && read < maxReads;
  }

  #advance(): void {
    if (this.#isAdvancing) return;
    this.#isAdvancing = true;
    while (this.#first && this.#mayStart(this.#first.kind)) {
      const stall = this.stalled();
      if (stall) {
        void stall.then(this.#hold());
        break;
      }
      const {kind, start, next} = this.#first;
      // Once one spent link had reached the old heap, it would keep every later request alive until a full collection.
      this.#first.next = undefined;
      this.#first = next;
      start(this.#begin(kind));
    }
    this.#isAdvancing = false;
  }

  #hold(): () => void {
    this.#holds++;
    return this.#once(() => this.#holds--);
  }

  #begin(kind: MethodKind): Turn {
    const releases: (() => void)[] = [];
    this.#running[kind]++;
    const leave = this.#once(() => this.#running[kind]--);
    return {
      hold: () => {
        const release = this.#hold();
        releases.push(release);
        return release;
      },
      end: () => {
        leave();
        for (const release of releases) release();
      },
    };
  }

  #once(undo: () => void): () => void {
    let isDone = false;
    return () => {
      if (isDone) return;
      isDone = true;
      undo();
      this.#advance();
    };
  }
}
