import {Clipper} from '../clip.js';

const keptAtEachEnd = 8 * 2 ** 20;
const recentLength = 16 * 2 ** 10;

/** A command's output in bounded memory: all of it up to 16 Mi characters, and beyond that its start and its end. */
export class Capture {
  readonly #clipper = new Clipper(Object.values(process.env));
  #start = '';
  /** What followed the start, less the oldest pieces once there is enough without them. */
  readonly #pieces: string[] = [];
  #piecesLength = 0;
  #recent = '';
  #length = 0;

  add(piece: string): void {
    const {margin} = this.#clipper;
    this.#length += piece.length;
    this.#recent = (this.#recent + piece).slice(-recentLength - margin - 1);
    if (this.#start.length <= keptAtEachEnd + margin) {
      this.#start += piece;
      return;
    }
    this.#pieces.push(piece);
    this.#piecesLength += piece.length;
    while (this.#piecesLength - (this.#pieces[0]?.length ?? 0) > keptAtEachEnd + margin) {
      this.#piecesLength -= this.#pieces.shift()?.length ?? 0;
    }
  }

  get recent(): string {
    return this.#clipper.tail(this.#recent, recentLength);
  }

  get whole(): string {
    const rest = this.#pieces.join('');
    if (this.#start.length + rest.length === this.#length) return this.#start + rest;
    const [start, end] = [this.#clipper.head(this.#start, keptAtEachEnd), this.#clipper.tail(rest, keptAtEachEnd)];
    return `${start}\n[The middle is left out: the command printed ${this.#length} characters.]\n${end}`;
  }
}
