// What no command sets off: the clock, and the death of another daemon. Start-up recovery is the first sweep.
import {messageOf} from '../contract/errors.js';
import type {Row} from '../contract/log.js';
import type {Bodies, Change, RowQuery} from '../ledger/ledger.js';
import {Clerk} from '../session/clerk.js';
import {endRun} from '../session/ending.js';
import {settleJob} from '../session/job/lifecycle.js';
import type {Job} from '../session/job/rows.js';
import {JobStep} from '../session/job/step.js';
import {deadLetter, dropLapsed, pastDeadline} from '../session/queue.js';
import type {Session} from '../session/rows.js';
import {Step} from '../session/step.js';
import {readTranscript} from './history.js';
import {everyRow} from './paging.js';
import {addressee} from './reactions.js';
import {ownSigner, type Services} from './services.js';

const everyMs = 1000;

export class Sweeper {
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;
  /** The sessions that other daemons were running at the last sweep, or have started since. */
  #elsewhere = new Set<string>();
  #justStarted = new Set<string>();
  #lastComplaint: string | undefined;

  constructor(private readonly services: Services) {}

  /** Sweeps now and from then on. Never rejects. */
  async sweep(): Promise<void> {
    try {
      await this.#sweepOnce();
    } catch (error) {
      const complaint = `Recovery will be tried again: ${messageOf(error)}`;
      if (complaint !== this.#lastComplaint && !this.#isStopped) this.services.log(complaint);
      this.#lastComplaint = complaint;
    }
    if (!this.#isStopped) this.#timer = setTimeout(() => this.sweep(), everyMs).unref();
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  notice(change: Change): void {
    if ('gap' in change || change.local) return;
    for (const {event} of change.facts)
      if (event.event_type === 'run_started') this.#justStarted.add(event.aggregate_id);
  }

  runsElsewhere(sessionId: string): boolean {
    return this.#elsewhere.has(sessionId) || this.#justStarted.has(sessionId);
  }

  /** Ends the session's run if its daemon is dead, and says whether it was. Nothing is sent again. */
  async recoverRun(session: Session): Promise<boolean> {
    const {ledger} = this.services;
    const {sessionId, run} = session;
    if (!run || !(await this.#isDead(run.owner))) return false;
    // The row may be from before the owner's last commits, or from before its orderly exit.
    const transcript = await readTranscript(ledger, (await ledger.row('session', sessionId))?.body ?? session);
    await ledger.run(tx => {
      const step = Step.open(tx, sessionId, ownSigner(this.services));
      if (step.session.run?.runId !== run.runId) return;
      const message =
        'The daemon died during the run, so its outcome is unknown. Check the workspace, then prompt again.';
      endRun(step, {failure: {code: 'daemon_died', message}, spent: step.run.spent, transcript});
    });
    return true;
  }

  /** Leaves the job waiting to be sent again if its daemon is dead, and says whether it was. */
  async recoverJob({taskId, owner, lanes}: Job): Promise<boolean> {
    const {ledger} = this.services;
    if (owner === undefined || !(await this.#isDead(owner))) return false;
    const sessions = await Promise.all(lanes.map(lane => ledger.row('session', lane.sessionId)));
    await Promise.all(sessions.map(row => row && this.recoverRun(row.body)));
    await ledger.run(tx => {
      const step = JobStep.open(tx, taskId, ownSigner(this.services));
      if (step.job.owner === owner) settleJob(step);
    });
    return true;
  }

  async #isDead(owner: string): Promise<boolean> {
    const {ledger} = this.services;
    return owner !== ledger.daemon && !(await ledger.isAlive(owner));
  }

  async #sweepOnce(): Promise<void> {
    const dueBy = new Date().toISOString();
    const found = new Set<string>();
    for (const sessionId of this.#justStarted) this.#elsewhere.add(sessionId);
    this.#justStarted = new Set();
    const recover = ({id, body}: Row<Session>): Promise<unknown> => {
      if (body.run?.owner !== this.services.ledger.daemon) found.add(id);
      return this.recoverRun(body);
    };
    await Promise.all([
      this.#each('session', {state: 'running'}, recover),
      this.#each('session', {state: 'waiting'}, recover),
      this.#each('job', {state: 'working'}, row => this.recoverJob(row.body)),
      this.#each('lease', {dueBy, order: 'newest'}, row => this.#expireLease(row)),
      this.#each('message', {dueBy, order: 'newest'}, row => this.#expireMail(row)),
    ]);
    this.#elsewhere = found;
  }

  async #each<Kind extends keyof Bodies>(
    kind: Kind,
    query: Omit<RowQuery, 'limit'>,
    settle: (row: Row<Bodies[Kind]>) => Promise<unknown>,
  ): Promise<void> {
    for await (const rows of everyRow(this.services.ledger, kind, query)) await Promise.all(rows.map(settle));
  }

  /** Nothing vouches for the attempts under a lease that has run out. */
  #expireLease({id, project, version}: Row): Promise<void> {
    return this.services.ledger.run(tx => {
      const clerk = new Clerk(tx, project, ownSigner(this.services));
      const attempts = tx.get('lease_attempts', id)?.body.ids ?? [];
      if (!clerk.unlessDone({type: 'expire_lease', lease_id: id, expected_version: version})) return;
      for (const attempt_id of attempts) clerk.unlessDone({type: 'transition_attempt', attempt_id, to: 'unknown'});
    });
  }

  #expireMail({id, project, body}: Row<Bodies['message']>): Promise<void> {
    return this.services.ledger.run(tx => {
      if (tx.get('message', id)?.body.state !== 'accepted') return;
      const signer = ownSigner(this.services);
      deadLetter(new Clerk(tx, project, signer), id, pastDeadline);
      const sessionId = addressee(body.recipient);
      if (sessionId !== undefined && tx.get('session', sessionId)) dropLapsed(Step.open(tx, sessionId, signer));
    });
  }
}
