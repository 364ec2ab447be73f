import {LRUCache} from 'lru-cache';
import type {StoredRow} from '../store/store.js';

export const rowKey = (kind: string, id: string): string => `${kind}\n${id}`;

interface Entry {
  stored: StoredRow;
  era: number;
}

const maxBytes = 32 * 2 ** 20;
/** What the objects around a row's text take on the heap. */
const overheadBytes = 400;

/**
 * Recent rows, bounded in bytes. Another process's commit starts a new era. Entries of earlier eras are kept as
 * guesses, since most are still right, and dropping them would cost a read under the write lock for every row.
 */
export class RowCache {
  readonly #entries = new LRUCache<string, Entry>({
    maxSize: maxBytes,
    sizeCalculation: ({stored}) => stored.size + overheadBytes,
  });
  #era = 0;

  get(key: string): {stored: StoredRow | undefined; sure: boolean} {
    const entry = this.#entries.get(key);
    return {stored: entry?.stored, sure: entry?.era === this.#era};
  }

  set(key: string, stored: StoredRow | undefined): void {
    if (stored) this.#entries.set(key, {stored, era: this.#era});
    else this.#entries.delete(key);
  }

  doubtAll(): void {
    this.#era++;
  }
}
