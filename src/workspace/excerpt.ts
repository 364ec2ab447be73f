const headBytes = 64 * 1024;
const tailBytes = 192 * 1024;

/** The start and the end of an output of any length, in bounded memory. */
export class Excerpt {
  #chunks: Buffer[] = [];
  #held = 0;
  #total = 0;

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    this.#total += chunk.length;
    if (this.#held <= 2 * (headBytes + tailBytes)) return;
    this.#chunks = this.#ends();
    this.#held = headBytes + tailBytes;
  }

  toString(): string {
    if (this.#total <= headBytes + tailBytes) return Buffer.concat(this.#chunks).toString();
    const [start, end] = this.#ends();
    // Cut inside a word, half a secret would get past the mask.
    const headEnd = boundary(separator => start.lastIndexOf(separator));
    const tailStart = boundary(separator => end.subarray(0, -1).indexOf(separator));
    const [head, tail] = [start.subarray(0, headEnd), end.subarray(tailStart)];
    const left = this.#total - head.length - tail.length;
    return `${head.toString().replace(/(?<!\n)$/, '\n')}[${left} bytes left out]\n${tail}`;
  }

  #ends(): [Buffer, Buffer] {
    const all = Buffer.concat(this.#chunks);
    return [all.subarray(0, headBytes), all.subarray(-tailBytes)];
  }
}

/** Just past a line end, or failing that a space. */
function boundary(find: (separator: string) => number): number | undefined {
  return ['\n', '\r', ' '].map(separator => find(separator) + 1).find(index => index > 0);
}
