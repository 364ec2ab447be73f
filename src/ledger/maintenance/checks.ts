import {createHash, type Hash} from 'node:crypto';
import type {BlobRecord} from '../../store/blobs.js';
import {chainHash} from '../../store/digest.js';
import {Damage, damagedEvent} from './damage.js';

/** Follows the hash chain from the first event. */
export class ChainCheck {
  sequence = 0;
  hash = '';

  add(sequence: number, text: string, hash: string): void {
    const expected = this.sequence + 1;
    if (sequence !== expected) throw damagedEvent(expected, 'is missing');
    if (chainHash(this.hash, text) !== hash) throw damagedEvent(sequence, 'does not match its hash');
    this.sequence = sequence;
    this.hash = hash;
  }
}

/** Checks blobs that come one after another, each followed by its bytes. */
export class BlobCheck {
  count = 0;
  /** How many of the current blob's bytes have come. */
  offset = 0;
  #current: {blob: BlobRecord; hash: Hash} | undefined;

  begin(blob: BlobRecord): void {
    this.end();
    this.#current = {blob, hash: createHash('sha256')};
    this.offset = 0;
    this.count++;
  }

  add(bytes: Buffer): void {
    if (!this.#current) throw new Damage('blob', 'There are bytes that belong to no blob.');
    this.#current.hash.update(bytes);
    this.offset += bytes.length;
  }

  end(): void {
    if (!this.#current) return;
    const {blob, hash} = this.#current;
    const isWhole =
      blob.state === 'stored'
        ? this.offset === blob.size && `sha256:${hash.digest('hex')}` === blob.address
        : this.offset === 0 && (blob.state === 'pruned' || blob.state === 'shredded');
    if (!isWhole) throw this.damage();
    this.#current = undefined;
  }

  damage(): Damage {
    return new Damage('blob', `Blob ${this.#current?.blob.address} does not match its address.`);
  }
}
