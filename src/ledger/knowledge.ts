import type {LoggedEvent} from '../contract/log.js';
import type {Beliefs, Corrections, StoredRow} from '../store/store.js';
import {type RowCache, rowKey} from './cache.js';
import {parseEvent} from './facts.js';

interface RowBelief {
  kind: string;
  id: string;
  stored: StoredRow | undefined;
  sure: boolean;
}

interface KeyBelief {
  events: LoggedEvent[];
  sure: boolean;
}

/**
 * What one batch has read. Whatever is not in the cache is guessed to be absent, so a fresh id or key costs no read;
 * no guess is acted on until the store has confirmed it.
 */
export class Knowledge {
  readonly #rows = new Map<string, RowBelief>();
  readonly #keys = new Map<string, KeyBelief>();
  /** How many reads of a row were answered with a guess. */
  rowGuesses = 0;
  hasGuesses = false;

  constructor(private readonly cache: RowCache) {}

  row(key: string, kind: string, id: string): StoredRow | undefined {
    let belief = this.#rows.get(key);
    if (!belief) {
      const {stored, sure} = this.cache.get(key);
      belief = {kind, id, stored, sure};
      this.#rows.set(key, belief);
    }
    if (!belief.sure) {
      this.rowGuesses++;
      this.hasGuesses = true;
    }
    return belief.stored;
  }

  eventsWithKey(key: string): LoggedEvent[] {
    let belief = this.#keys.get(key);
    if (!belief) {
      belief = {events: [], sure: false};
      this.#keys.set(key, belief);
      this.hasGuesses = true;
    }
    return belief.events;
  }

  /** While the head stands still only the guesses can be wrong; once it may have moved, anything can. */
  beliefs(which: 'guesses' | 'all'): Beliefs {
    const all = which === 'all';
    const beliefs: Beliefs = {rows: [], keys: []};
    for (const {kind, id, stored, sure} of this.#rows.values()) {
      if (all || !sure) beliefs.rows.push([kind, id, stored?.changed ?? 0]);
    }
    for (const [key, {events, sure}] of this.#keys) {
      if (all || !sure) beliefs.keys.push([key, events.length]);
    }
    return beliefs;
  }

  /** Takes in the store's answer to all beliefs, which are then sure. */
  correct({rows, keys}: Pick<Corrections, 'rows' | 'keys'>): void {
    for (const [kind, id, stored] of rows) {
      const key = rowKey(kind, id);
      this.#rows.set(key, {kind, id, stored, sure: true});
      this.cache.set(key, stored);
    }
    for (const [key, texts] of keys) this.#keys.set(key, {events: texts.map(parseEvent), sure: true});
    this.confirm();
  }

  /** The store has found every guess right. */
  confirm(): void {
    for (const [key, belief] of this.#rows) {
      if (!belief.sure && belief.stored) this.cache.set(key, belief.stored);
      belief.sure = true;
    }
    for (const belief of this.#keys.values()) belief.sure = true;
    this.hasGuesses = false;
  }
}
