import {randomFillSync, randomInt} from 'node:crypto';
import {v7} from 'uuid';

const idBytes = 16;
const pool = Buffer.alloc(256 * idBytes);
let used = pool.length;
/** Keeps the ids of one millisecond in order. */
let seq = randomInt(2 ** 30);

/** A UUIDv7. Left to itself, `v7` asks the system for each id's random bytes, which costs more than the rest of a fact. */
export function newId(): string {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += idBytes;
  seq = (seq + 1) % 2 ** 31;
  return v7({random: pool.subarray(used - idBytes, used), seq});
}
