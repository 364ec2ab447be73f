import {createHash} from 'node:crypto';

/** A stream of choices that a seed fixes. */
export class Random {
  #block = Buffer.alloc(0);
  #used = 0;
  #blocks = 0;

  constructor(private readonly seed: number | string) {}

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    if (this.#used === this.#block.length) {
      this.#block = createHash('shake128', {outputLength: 4096})
        .update(`${this.seed} ${this.#blocks++}`)
        .digest();
      this.#used = 0;
    }
    this.#used += 4;
    return this.#block.readUInt32LE(this.#used - 4) / 2 ** 32;
  }

  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  weighted<Name extends string>(weights: Record<Name, number>): Name {
    const entries = Object.entries(weights) as [Name, number][];
    let left = this.fraction() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    for (const [name, weight] of entries) {
      left -= weight;
      if (left < 0) return name;
    }
    return entries[0][0];
  }
}
