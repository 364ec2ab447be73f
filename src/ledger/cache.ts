import {LRUCache} from 'lru-cache';
import type {StoredRow} from '../store/store.js';

export const rowKey = (kind: string, id: string): string => `${kind}\n${id}`;

export type CachedRow = StoredRow & {era: number};

const maxBytes = 16 * 2 ** 20;
/** What the objects around a row's text take on the heap. */
const overheadBytes = 400;

/**
 * Recent rows, bounded in bytes. Another process's commit starts a new era. Entries of earlier eras are kept as
 * guesses, since most are still right, and dropping them would cost a read under the write lock for every row.
 */
export class RowCache {
  readonly #entries = new LRUCache<string, CachedRow>({
    maxSize: maxBytes,
    sizeCalculation: ({size}) => size + overheadBytes,
  });
  #era = 0;

  get(key: string): CachedRow | undefined {
    return this.#entries.get(key);
  }

  isSure(cached: CachedRow | undefined): boolean {
    return cached?.era === this.#era;
  }

  set(key: string, stored: StoredRow | undefined): void {
    if (!stored) return void this.#entries.delete(key);
    // Field by field, since a row that was just written also carries its text.
    const {row, changed, borrowed, size} = stored;
    this.#entries.set(key, {row, changed, borrowed, size, era: this.#era});
  }

  doubtAll(): void {
    this.#era++;
  }
}
