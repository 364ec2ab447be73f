import type {Commit} from '../../src/store/store.js';

/** Everything that has been committed, as the disk saw it. The checks read this and no daemon's view. */
export class Journal {
  /** Each with `writer`, the daemon that committed it. */
  readonly events: any[] = [];
  readonly #byType = new Map<string, any[]>();
  readonly #rows = new Map<string, Map<string, any>>();
  readonly #blobs = new Map<string, string>();

  add(commit: Commit, writer: string): any[] {
    const events = commit.events.map(({text}) => ({...JSON.parse(text), writer}));
    this.events.push(...events);
    for (const event of events) this.#byType.set(event.event_type, [...this.of(event.event_type), event]);
    for (const {row} of commit.rows) this.#rows.set(row.kind, this.rows(row.kind).set(row.id, row.body));
    for (const [kind, id] of commit.removed) this.rows(kind).delete(id);
    for (const {address, bytes} of commit.blobs) this.#blobs.set(address, bytes.toString());
    return events;
  }

  of(type: string): any[] {
    return this.#byType.get(type) ?? [];
  }

  /** Bodies by id, oldest first. */
  rows(kind: string): Map<string, any> {
    return this.#rows.get(kind) ?? new Map();
  }

  bodies(kind: string): any[] {
    return [...this.rows(kind).values()];
  }

  mentions(address: string | undefined, text: string): boolean {
    return this.#blobs.get(address ?? '')?.includes(JSON.stringify(text)) ?? false;
  }

  /** The events of this type whose content has this string in it. */
  withContent(type: string, text: string): any[] {
    return this.of(type).filter(event => this.mentions(event.payload.content, text));
  }
}
