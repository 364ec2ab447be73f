import type {MethodKind} from '../contract/method.js';

/** Each may hold a page of a few MiB. */
const maxReads = 8;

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

  /** `start` must not throw. */
  run<T>(kind: MethodKind, start: (turn: Turn) => Promise<T>): Promise<T> {
    if (!this.#first && !this.#isAdvancing && this.#mayStart(kind) && !this.stalled()) return start(this.#begin(kind));
    return new Promise(resolve => {
      const waiting = {kind, start: (turn: Turn) => resolve(start(turn))};
      if (this.#first && this.#last) this.#last.next = waiting;
      else this.#first = waiting;
      this.#last = waiting;
      this.#advance();
    });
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

  readonly #hold = (): (() => void) => {
    let isHeld = true;
    this.#holds++;
    return () => {
      if (!isHeld) return;
      isHeld = false;
      this.#holds--;
      this.#advance();
    };
  };

  readonly #leave = (kind: MethodKind): void => {
    this.#running[kind]--;
    this.#advance();
  };

  #begin(kind: MethodKind): Turn {
    this.#running[kind]++;
    return new Turn(kind, this.#hold, this.#leave);
  }
}

/** A request's place in the order, from when it starts. */
export class Turn {
  #releases: (() => void)[] | undefined;
  #hasEnded = false;

  constructor(
    private readonly kind: MethodKind,
    private readonly holdAll: () => () => void,
    private readonly leave: (kind: MethodKind) => void,
  ) {}

  /** No later request starts until what this returns is called, or the turn ends. */
  hold(): () => void {
    const release = this.holdAll();
    this.#releases = [...(this.#releases ?? []), release];
    return release;
  }

  /** The request holds nothing back any more. */
  end(): void {
    if (!this.#hasEnded) {
      this.#hasEnded = true;
      this.leave(this.kind);
    }
    if (this.#releases) for (const release of this.#releases) release();
  }
}
