import {resolve} from 'node:path';
import type {Message} from '../../contract/agent/content.js';
import type {Branch as ShownBranch} from '../../contract/agent/queries.js';
import type {SessionState} from '../../contract/agent/state.js';
import {Refusal} from '../../contract/errors.js';
import type {Decoded, Result} from '../../contract/methods.js';
import {clipSpans} from '../../session/branches.js';
import type {Branch, Session} from '../../session/rows.js';
import {noSession} from '../../session/step.js';
import {toRecord} from '../../session/views/records.js';
import {contentsOf, toState} from '../../session/views/state.js';
import type {Caller} from '../caller.js';
import type {Changes} from '../changes.js';
import {messageFacts, readContents, recordOf} from '../history.js';
import {everyRow} from '../paging.js';
import type {Services} from '../services.js';
import type {Sweeper} from '../sweeper.js';
import type {Targeted} from './request.js';

const defaultLimit = 256;
const maxLimit = 65_536;
/** A page ends with the message that takes it past this. */
const maxPageLength = 4 * 1024 * 1024;

export const pageLimit = (limit = defaultLimit): number => Math.min(limit, maxLimit);

function recordCursor(cursor = '0'): number {
  if (/^\d{1,15}$/.test(cursor)) return Number(cursor);
  throw new Refusal('validation', 'cursor must be the nextCursor of an earlier page');
}

/** Reads of sessions. None waits for the store's write lock, unless it finds a run whose daemon has died. */
export class Queries {
  constructor(
    private readonly services: Services,
    private readonly changes: Changes,
    private readonly sweeper: Sweeper,
  ) {}

  async session(sessionId: string): Promise<Session> {
    const row = await this.services.ledger.row('session', sessionId);
    if (!row) throw noSession(sessionId);
    return row.body;
  }

  async present(session: Session): Promise<SessionState> {
    return toState(session, await readContents(this.services.ledger, contentsOf(session)));
  }

  /** The session, with its run ended first if that run's daemon has died. */
  async recovered(sessionId: string): Promise<Session> {
    const session = await this.session(sessionId);
    return (await this.sweeper.recoverRun(session)) ? this.session(sessionId) : session;
  }

  async state(sessionId: string): Promise<SessionState> {
    return this.present(await this.recovered(sessionId));
  }

  async idle(sessionId: string, signal: AbortSignal): Promise<SessionState> {
    const look = (): Promise<Session | undefined> => this.session(sessionId).then(now => (now.run ? undefined : now));
    return this.present(await this.changes.until(sessionId, look, signal));
  }

  async messages({sessionId, cursor, limit}: Targeted<'agent/messages'>): Promise<Result<'agent/messages'>> {
    const {branch, records} = await this.session(sessionId);
    const spans = clipSpans(branch.spans, Math.max(branch.contextFrom, recordCursor(cursor)), records);
    const most = pageLimit(limit);
    const messages: Message[] = [];
    let length = 0;
    for await (const {fact, message} of messageFacts(this.services.ledger, sessionId, spans, most + 1)) {
      if (messages.length === most || length > maxPageLength) return {messages, nextCursor: String(recordOf(fact))};
      messages.push(message);
      length += Buffer.byteLength(fact.content ?? '');
    }
    return {messages};
  }

  async records({sessionId, afterSequence = -1, limit}: Targeted<'agent/records'>): Promise<Result<'agent/records'>> {
    const {records: count} = await this.session(sessionId);
    const query = {
      fromRecord: Math.min(Number(afterSequence) + 1, count),
      toRecord: count - 1,
      limit: pageLimit(limit),
    };
    const {facts, hasMore} = await this.services.ledger.facts(sessionId, query);
    return {records: facts.flatMap(fact => toRecord(fact) ?? []), hasMore};
  }

  /** The sequence in the log of one of the session's records. Undefined if it has no such record yet. */
  async loggedAt(sessionId: string, record: number): Promise<number | undefined> {
    const {facts} = await this.services.ledger.facts(sessionId, {fromRecord: record, toRecord: record, limit: 1});
    return facts[0] && Number(facts[0].event.global_sequence);
  }

  async list(
    caller: Caller,
    {cwd, status, cursor, limit}: Decoded<'agent/sessions'>,
  ): Promise<Result<'agent/sessions'>> {
    const parent = cwd && resolve(caller.cwd, cwd);
    const query = {parent, state: status, order: 'newest', cursor, limit: pageLimit(limit)} as const;
    const {rows, next} = await this.services.ledger.rows('session', query);
    return {sessions: await Promise.all(rows.map(row => this.present(row.body))), nextCursor: next};
  }

  async tree(sessionId: string): Promise<Result<'agent/tree'>> {
    const {branch: active} = await this.session(sessionId);
    const show = ({branchId, sourceBranchId, fromRecordId, leafRecordId}: Branch): ShownBranch => ({
      branchId,
      sourceBranchId,
      fromRecordId,
      leafRecordId,
      active: branchId === active.branchId,
    });
    const branches = new Map([[active.branchId, active]]);
    for await (const rows of everyRow(this.services.ledger, 'session_branch', {parent: sessionId})) {
      for (const {body} of rows) if (body.branchId !== active.branchId) branches.set(body.branchId, body);
    }
    const oldestFirst = [...branches.values()].sort((a, b) => a.madeAt - b.madeAt);
    return {sessionId, activeBranchId: active.branchId, branches: oldestFirst.map(show)};
  }
}
