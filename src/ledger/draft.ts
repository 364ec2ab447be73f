import type {CommandEnvelope} from '../contract/kernel/envelope.js';
import type {EventDraft, LoggedEvent, Row} from '../contract/log.js';
import {isObject} from '../contract/object.js';
import {type Author, decide, decideTrusted, type Guard, type TrustedCommand} from '../kernel/decide.js';
import {evolveKernel, isKernelAggregate} from '../kernel/evolve.js';
import {evolveSession} from '../session/evolve.js';
import {addressOf} from '../store/digest.js';
import type {Commit, NewBlob, NewEvent, Tip} from '../store/store.js';
import {contentOf, recordOf} from './facts.js';
import type {Knowledge} from './knowledge.js';
import type {Bodies, Submitted, Transaction} from './ledger.js';
import {Overlay} from './overlay.js';
import type {SizedFact} from './publisher.js';

/** How far a draft had got before a step. */
interface Mark {
  head: number;
  bytes: number;
  events: number;
  rows: number;
  blobs: number;
  outputs: number;
}

type DraftEvent = NewEvent & {event: LoggedEvent};

/** The address that an ingested record pins, and the record's id. */
function pinOf({event}: DraftEvent): [string, string][] {
  const reference = event.event_type === 'record_ingested' && isObject(event.payload) && event.payload.payload_ref;
  return isObject(reference) && reference.evidence_pin === true ? [[String(reference.digest), event.aggregate_id]] : [];
}

/** What one pass over a batch's steps would write. */
export class Draft implements Transaction {
  readonly rows: Overlay;
  /** Facts to publish and effects to run, in their order. */
  readonly outputs: (SizedFact | (() => void))[] = [];
  head: number;
  bytes = 0;
  readonly #events: DraftEvent[] = [];
  readonly #keyed = new Map<string, LoggedEvent[]>();
  readonly #blobs: NewBlob[] = [];
  /** The content put by the current step, by address. */
  readonly #contents = new Map<string, string | Buffer>();

  constructor(
    private readonly known: Knowledge,
    readonly base: number,
    readonly now: string,
  ) {
    this.head = base;
    this.rows = new Overlay(known);
  }

  get writes(): boolean {
    return this.#events.length + this.#blobs.length > 0;
  }

  get<Kind extends keyof Bodies & string>(kind: Kind, id: string): Row<Bodies[Kind]> | undefined {
    return this.rows.get(kind, id);
  }

  eventsWithKey(key: string): readonly LoggedEvent[] {
    const stored = this.known.eventsWithKey(key);
    const drafted = this.#keyed.get(key);
    return drafted ? [...stored, ...drafted] : stored;
  }

  submit(envelope: CommandEnvelope, guard?: Guard): Submitted {
    const decision = decide(this, envelope, this.now, guard);
    if (decision.outcome === 'replayed') {
      return {event: decision.event, json: JSON.stringify(decision.event), replayed: true};
    }
    if (decision.outcome === 'applied') {
      const {event, text} = this.#appendAll(decision.drafts);
      return {event, json: text, replayed: false};
    }
    for (const draft of decision.drafts) this.append(draft);
    return {refusal: decision.refusal};
  }

  command(author: Author, body: TrustedCommand): LoggedEvent {
    return this.#appendAll(decideTrusted(this, author, body, this.now)).event;
  }

  append(draft: EventDraft): LoggedEvent {
    const event: LoggedEvent = {
      event_id: `${draft.aggregate_type}:${draft.aggregate_id}:${draft.aggregate_version}`,
      project_id: draft.project_id,
      aggregate_type: draft.aggregate_type,
      aggregate_id: draft.aggregate_id,
      aggregate_version: draft.aggregate_version,
      event_type: draft.event_type,
      schema_version: 1,
      global_sequence: String(this.head + 1),
      occurred_at: draft.occurred_at,
      appended_at: this.now,
      actor: draft.actor,
      origin: draft.origin,
      payload: draft.payload,
    };
    if (draft.causation_id !== undefined) event.causation_id = draft.causation_id;
    if (draft.correlation_id !== undefined) event.correlation_id = draft.correlation_id;
    if (draft.idempotency_key !== undefined) event.idempotency_key = draft.idempotency_key;
    this.restore(event, JSON.stringify(event));
    return event;
  }

  /** Applies an event that has its place in the log already, as a replay does. Returns its stream. */
  restore(event: LoggedEvent, text: string): number {
    const {aggregate_type: kind, idempotency_key: key} = event;
    const sequence = Number(event.global_sequence);
    const stream = this.#evolve(event, sequence, text.length);
    this.head = sequence;
    this.bytes += text.length;
    this.#events.push({sequence, stream, kind, key, record: recordOf(event), text, event});
    if (key !== undefined) this.#keyed.set(key, [...(this.#keyed.get(key) ?? []), event]);
    const address = contentOf(event);
    const content = address === undefined ? undefined : this.#contents.get(address)?.toString();
    this.outputs.push({fact: content === undefined ? {event} : {event, content}, size: text.length});
    return stream;
  }

  putBlob(content: string | Buffer, mediaType: string): string {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    const address = addressOf(bytes);
    this.#blobs.push({address, mediaType, bytes});
    this.#contents.set(address, content);
    this.bytes += bytes.length;
    return address;
  }

  afterCommit(effect: () => void): void {
    this.outputs.push(effect);
  }

  mark(): Mark {
    const {head, bytes, outputs} = this;
    return {
      head,
      bytes,
      events: this.#events.length,
      rows: this.rows.writeCount,
      blobs: this.#blobs.length,
      outputs: outputs.length,
    };
  }

  /** Keeps the step that began at `mark`, and tells whether it wrote. */
  keep(mark: Mark): boolean {
    this.#forgetContents();
    return this.#events.length > mark.events || this.#blobs.length > mark.blobs;
  }

  undo(mark: Mark): void {
    this.rows.undoTo(mark.rows);
    this.#forgetContents();
    for (const {key} of this.#events.splice(mark.events)) if (key !== undefined) this.#keyed.get(key)?.pop();
    this.#blobs.length = mark.blobs;
    this.outputs.length = mark.outputs;
    this.head = mark.head;
    this.bytes = mark.bytes;
  }

  toCommit(base: Tip): Commit {
    return {
      base,
      beliefs: this.known.beliefs('guesses'),
      now: this.now,
      events: this.#events,
      ...this.rows.changes(),
      blobs: [...new Map(this.#blobs.map(blob => [blob.address, blob])).values()],
      pins: this.#events.flatMap(pinOf),
    };
  }

  #forgetContents(): void {
    if (this.#contents.size > 0) this.#contents.clear();
  }

  /** Gives the last. */
  #appendAll(drafts: EventDraft[]): DraftEvent {
    for (const draft of drafts) this.append(draft);
    const own = drafts.length > 0 && this.#events.at(-1);
    if (!own) throw new Error('A command was applied without an event.');
    return own;
  }

  #evolve(event: LoggedEvent, sequence: number, length: number): number {
    const {aggregate_type: kind, aggregate_id: id, aggregate_version: version} = event;
    const current = this.rows.find(kind, id)?.row.version ?? 0;
    if (version !== current + 1) throw new Error(`${event.event_id} does not follow version ${current}.`);
    this.rows.causedBy(event, sequence, length);
    if (isKernelAggregate(kind)) evolveKernel(this.rows, event);
    else evolveSession(this.rows, event);
    const after = this.rows.find(kind, id);
    if (after?.changed !== sequence) throw new Error(`${event.event_id} did not write its own row.`);
    return after.row.stream;
  }
}
