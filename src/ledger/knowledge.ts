import type {LoggedEvent} from '../contract/log.js';
import type {Beliefs, Corrections, StoredRow} from '../store/store.js';
import {type RowCache, rowKey} from './cache.js';
import {parseEvent} from './facts.js';

/** What a batch believes of one row. */
export interface Slot {
  readonly kind: string;
  readonly id: string;
  readonly key: string;
  stored: StoredRow | undefined;
  sure: boolean;
}

interface KeyBelief {
  events: readonly LoggedEvent[];
  sure: boolean;
}

const none: readonly LoggedEvent[] = [];

/**
 * What one batch has read. Whatever is not in the cache is guessed to be absent, so a fresh id or key costs no read;
 * no guess is acted on until the store has confirmed it.
 */
export class Knowledge {
  readonly #slots: Slot[] = [];
  /** By kind and then id. A command looks its row up several times, and a joined key would be hashed anew each time. */
  readonly #kinds = new Map<string, Map<string, Slot>>();
  readonly #keys = new Map<string, KeyBelief>();
  /** How many reads of a row were answered with a guess. */
  rowGuesses = 0;
  hasGuesses = false;

  constructor(private readonly cache: RowCache) {}

  slot(kind: string, id: string): Slot {
    return this.#kinds.get(kind)?.get(id) ?? this.#addSlot(kind, id);
  }

  read(slot: Slot): StoredRow | undefined {
    if (!slot.sure) this.rowGuesses++;
    return slot.stored;
  }

  eventsWithKey(key: string): readonly LoggedEvent[] {
    const belief = this.#keys.get(key);
    if (belief) return belief.events;
    this.#keys.set(key, {events: none, sure: false});
    this.hasGuesses = true;
    return none;
  }

  /** While the head stands still only the guesses can be wrong; once it may have moved, anything can. */
  beliefs(which: 'guesses' | 'all'): Beliefs {
    const all = which === 'all';
    const beliefs: Beliefs = {rows: [], keys: []};
    for (const {kind, id, stored, sure} of this.#slots) {
      if (all || !sure) beliefs.rows.push([kind, id, stored?.changed ?? 0]);
    }
    this.#keys.forEach(({events, sure}, key) => {
      if (all || !sure) beliefs.keys.push([key, events.length]);
    });
    return beliefs;
  }

  /** Takes in the store's answer to all beliefs, which are then sure. */
  correct({rows, keys}: Corrections): void {
    for (const [kind, id, stored] of rows) {
      const {key} = Object.assign(this.slot(kind, id), {stored, sure: true});
      this.cache.set(key, stored);
    }
    for (const [key, texts] of keys) this.#keys.set(key, {events: texts.map(parseEvent), sure: true});
    this.confirm();
  }

  /** The store has found every guess right. */
  confirm(): void {
    for (const slot of this.#slots) {
      if (!slot.sure && slot.stored) this.cache.set(slot.key, slot.stored);
      slot.sure = true;
    }
    for (const belief of this.#keys.values()) belief.sure = true;
    this.hasGuesses = false;
  }

  #addSlot(kind: string, id: string): Slot {
    const key = rowKey(kind, id);
    const stored = this.cache.get(key);
    const slot = {kind, id, key, stored, sure: this.cache.isSure(stored)};
    this.#kinds.set(kind, (this.#kinds.get(kind) ?? new Map()).set(id, slot));
    this.#slots.push(slot);
    this.hasGuesses ||= !slot.sure;
    return slot;
  }
}
