import {Refusal} from '../contract/errors.js';
import type {TrustedCommand} from '../contract/kernel/commands.js';
import type {Projections} from '../contract/kernel/projections.js';
import type {Actor, EventDraft, LoggedEvent, RowReader} from '../contract/log.js';
import type {SessionBodies} from './rows.js';

/** One atomic step of the ledger, as the pure core sees it. What is written is read back at once. */
export interface Books extends RowReader<SessionBodies & Projections> {
  readonly now: string;
  command(author: {project_id: string; actor: Actor; correlation_id?: string}, body: TrustedCommand): LoggedEvent;
  append(draft: EventDraft): LoggedEvent;
  putBlob(content: string | Buffer, mediaType: string): string;
}

export interface Signer {
  actor: Actor;
  newId(): string;
  /** The agent command that causes the step. */
  commandId?: string;
}

export const supervisorActor: Actor = {kind: 'supervisor'};
const origin = {system: 'roundhouse'};

/** Writes kernel commands and facts in one project. */
export class Clerk {
  constructor(
    readonly books: Books,
    readonly project: string,
    readonly signer: Signer,
  ) {}

  /** Ties the events of one run together. */
  protected get correlation(): string | undefined {
    return undefined;
  }

  newId(): string {
    return this.signer.newId();
  }

  kernel(body: TrustedCommand, actor = this.signer.actor): void {
    this.books.command({project_id: this.project, actor, correlation_id: this.correlation}, body);
  }

  /** For rows that a client may have got to first. Returns whether the command was applied. */
  unlessDone(body: TrustedCommand): boolean {
    try {
      this.kernel(body);
      return true;
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
  }

  raise(id: string, kind: string, subject: string, summary: string): void {
    const raised_by = this.signer.actor;
    this.unlessDone({type: 'raise_attention', attention_item_id: id, kind, subject_ref: subject, summary, raised_by});
  }

  /** Stores the content, records it as evidence and returns its address. */
  evidence(id: string, kind: string, content: string | Buffer, mediaType: string): string {
    const ref = this.books.putBlob(content, mediaType);
    const byte_size = String(Buffer.byteLength(content));
    this.unlessDone({type: 'record_evidence', evidence_id: id, kind, ref, digest: ref, byte_size});
    return ref;
  }

  json(content: unknown): string {
    return this.books.putBlob(JSON.stringify(content), 'application/json');
  }

  protected append(kind: 'session' | 'job', id: string, type: string, payload: object, cause?: string): void {
    this.books.append({
      project_id: this.project,
      aggregate_type: kind,
      aggregate_id: id,
      aggregate_version: (this.books.get(kind, id)?.version ?? 0) + 1,
      event_type: type,
      occurred_at: this.books.now,
      actor: this.signer.actor,
      origin,
      causation_id: cause ?? this.signer.commandId,
      correlation_id: this.correlation,
      payload,
    });
  }
}
