import {Random} from '../support/random.js';
import {Journal} from './journal.js';
import {type Process, Scheduler} from './scheduler.js';

/** What the parts of one history share. */
export class World {
  readonly random: Random;
  readonly scheduler: Scheduler;
  readonly journal = new Journal();
  /** By daemon id. */
  readonly processes = new Map<string, Process>();
  /** The daemons that hold the lock which shows that they are alive. */
  readonly claims = new Set<string>();
  /** The messages that an engine was given. */
  readonly heard = new Set<string>();
  readonly violations: string[] = [];
  /** How often each thing of note happened, to show that the histories reach it. */
  readonly counts: Record<string, number> = {};
  /** Faults are injected only while this holds. */
  isStormy = true;
  #serial = 0;

  constructor(
    seed: number,
    readonly folder: string,
    private readonly print?: (line: string) => void,
  ) {
    this.random = new Random(seed);
    this.scheduler = new Scheduler(this.random);
  }

  serial(): number {
    return ++this.#serial;
  }

  readonly newId = (): string => `00000000-0000-7000-8000-${String(this.serial()).padStart(12, '0')}`;

  fault(probability: number): boolean {
    return this.isStormy && this.random.chance(probability);
  }

  trace(text: string): void {
    const {now, current} = this.scheduler;
    this.print?.(`${now.toFixed(1).padStart(9)} ${current.name} ${text.replaceAll(/0{8}-0000-7000-8000-0*/g, '#')}`);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  note(what: string): void {
    this.count(what);
    this.trace(what);
  }

  /** Does not throw, since the product would catch that and take it for a failure of an engine or the store. */
  demand(holds: unknown, invariant: string, detail: unknown = ''): void {
    if (holds) return;
    this.violations.push(`${invariant}: ${typeof detail === 'string' ? detail : JSON.stringify(detail)}`);
    this.trace(`VIOLATED ${this.violations.at(-1)}`);
  }
}
