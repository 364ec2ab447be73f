import {setTimeout as sleep} from 'node:timers/promises';
import {type ProcessInfo, type ProcessTable, readProcessTable} from './table.js';

const terminateMs = 1000;
const killMs = 400;
const longestPollMs = 50;

/** Some processes and whatever they start, followed by parentage and session and never by name. */
export class Family {
  #members: readonly ProcessInfo[];
  #seen: ReadonlySet<number>;
  /** Members found to have ended by the last update. One may have forked after that table was listed. */
  #departed: readonly ProcessInfo[] = [];

  /** `strangers` are pids known to be no relation, which saves looking each of them up. */
  constructor(members: readonly ProcessInfo[], strangers: readonly number[] = []) {
    this.#members = members;
    this.#seen = new Set(strangers);
  }

  get members(): readonly ProcessInfo[] {
    return this.#members;
  }

  /** Drops the members that have ended, and takes in the processes that members have started. */
  update(table: ProcessTable = readProcessTable()): void {
    const living = new Map<number, ProcessInfo>();
    const known = [...this.#members, ...this.#departed];
    const sessions = new Set(known.map(member => member.session));
    for (const {pid, started} of known) {
      const now = table.get(pid);
      if (now?.started === started) living.set(pid, now);
      // The pid was given out again, so a session with that number is a stranger's too.
      else if (now) sessions.delete(pid);
    }
    for (const {session} of living.values()) sessions.add(session);

    const newcomers = table.pids.filter(pid => !this.#seen.has(pid) && !living.has(pid));
    const candidates = new Set(newcomers.flatMap(pid => table.get(pid) ?? []));
    // Pids wrap around, so a child can be listed before its parent.
    for (let before = -1; before !== living.size; ) {
      before = living.size;
      for (const candidate of candidates) {
        if (!living.has(candidate.parent) && !sessions.has(candidate.session)) continue;
        living.set(candidate.pid, candidate);
        sessions.add(candidate.session);
        candidates.delete(candidate);
      }
    }
    this.#departed = this.#members.filter(({pid}) => !living.has(pid));
    this.#members = [...living.values()];
    this.#seen = new Set(table.pids);
  }

  /** SIGTERM, then SIGKILL for those that stay. Resolves as soon as none is left. */
  async end(): Promise<void> {
    await this.#signalUntilGone('SIGTERM', terminateMs);
    await this.#signalUntilGone('SIGKILL', killMs);
  }

  async #signalUntilGone(signal: NodeJS.Signals, limitMs: number): Promise<void> {
    const deadline = performance.now() + limitMs;
    const signalled = new Set<number>();
    for (let pause = 2; this.#members.length + this.#departed.length > 0; pause = Math.min(pause * 2, longestPollMs)) {
      this.update();
      for (const {pid} of this.#members) {
        if (!signalled.has(pid)) send(pid, signal);
        signalled.add(pid);
      }
      if (performance.now() >= deadline) return;
      if (this.#members.length > 0) await sleep(pause);
    }
  }
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has just ended, or it runs as another user and is beyond our reach.
  }
}
