import {isUtf8} from 'node:buffer';

export type Framing = 'lines' | 'headers';

export interface FrameSink {
  /** One message's text. Blank lines and a leading BOM are left out. */
  frame(text: string): void;
  /** A message that could not be read. It is skipped, and reading goes on with the next. */
  fault(kind: 'size' | 'encoding' | 'header' | 'truncated'): void;
  /** Bytes that are not UTF-8 read as U+FFFD, and are no fault. */
  lenient?: boolean;
}

const lineFeed = 0x0a;
const headerStart = 'content-';
const contentLength = /content-length:[ \t]*(\d+)[ \t]*\r?$/i;

/**
 * Cuts a byte stream into messages, for clients and engines alike. Unless it is told the framing, the first line that
 * is not blank decides: a `Content-` header means header framing, anything else a message per line.
 */
export class FrameSplitter {
  #pieces: Buffer[] = [];
  #size = 0;
  /** The length that the header block being read has announced. */
  #announced: number | undefined;
  #inHeaders = false;
  /** The bytes still to come of a body, when inside one. */
  #remaining: number | undefined;

  constructor(
    private readonly limit: number,
    private readonly sink: FrameSink,
    public framing?: Framing,
  ) {}

  push(chunk: Buffer): void {
    // The first line may have begun in an earlier chunk.
    let start = this.framing === 'lines' ? this.#takeWholeLines(chunk, this.#takeLine(chunk, 0)) : 0;
    while (start < chunk.length) {
      start = this.#remaining === undefined ? this.#takeLine(chunk, start) : this.#takeBody(chunk, start);
    }
  }

  /** A last line needs no newline, but a body needs all of its bytes. */
  end(): void {
    if (this.#remaining !== undefined || this.#inHeaders) this.sink.fault('truncated');
    else if (this.#size > 0) this.push(Buffer.of(lineFeed));
  }

  /** Checking and decoding short lines one by one costs more than parsing them. Takes none if any could be at fault. */
  #takeWholeLines(chunk: Buffer, start: number): number {
    const bytes = chunk.subarray(start, chunk.lastIndexOf(lineFeed) + 1);
    if (bytes.length > this.limit || !isUtf8(bytes)) return start;
    for (const line of bytes.toString().split('\n')) {
      const text = line.trimStart();
      if (text) this.sink.frame(text);
    }
    return start + bytes.length;
  }

  #takeLine(chunk: Buffer, start: number): number {
    const end = chunk.indexOf(lineFeed, start);
    // The carriage return of a CRLF is not part of the message, so it may pass the limit.
    const last = (end < 0 ? chunk.length : end) - 1;
    this.#gather(chunk.subarray(start, last + 1), last < start || chunk[last] === 0x0d ? 1 : 0);
    if (end < 0) return chunk.length;
    const line = this.#finish()?.trimStart();
    if (line) this.framing ??= line.slice(0, headerStart.length).toLowerCase() === headerStart ? 'headers' : 'lines';
    if (line !== undefined && this.framing === 'headers') this.#header(line);
    else if (line) this.sink.frame(line);
    return end + 1;
  }

  #header(line: string): void {
    if (line) {
      this.#inHeaders = true;
      // Unanchored, so that the header is found again behind a body whose length was wrong.
      const length = contentLength.exec(line)?.[1];
      if (length !== undefined) this.#announced = Number(length);
      return;
    }
    if (!this.#inHeaders) return;
    const length = this.#announced;
    this.#inHeaders = false;
    this.#announced = undefined;
    if (length === undefined) this.sink.fault('header');
    else if (length === 0) this.sink.frame('');
    else {
      this.#remaining = length;
      if (length > this.limit) this.#overflow();
    }
  }

  #takeBody(chunk: Buffer, start: number): number {
    const piece = chunk.subarray(start, start + (this.#remaining ?? 0));
    this.#gather(piece, 0);
    this.#remaining = (this.#remaining ?? 0) - piece.length || undefined;
    if (this.#remaining === undefined) {
      const body = this.#finish();
      if (body !== undefined) this.sink.frame(body.trimStart());
    }
    return start + piece.length;
  }

  #gather(piece: Buffer, slack: number): void {
    if (this.#size === Number.POSITIVE_INFINITY) return;
    this.#size += piece.length;
    if (this.#size > this.limit + slack) this.#overflow();
    else this.#pieces.push(piece);
  }

  /** Reports at once, and keeps nothing of the rest, however long it is. */
  #overflow(): void {
    this.#size = Number.POSITIVE_INFINITY;
    this.#pieces = [];
    this.sink.fault('size');
  }

  #finish(): string | undefined {
    const pieces = this.#pieces;
    const skipped = this.#size === Number.POSITIVE_INFINITY;
    this.#pieces = [];
    this.#size = 0;
    if (skipped) return undefined;
    const bytes = pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces);
    if (this.sink.lenient || isUtf8(bytes)) return bytes.toString();
    this.sink.fault('encoding');
    return undefined;
  }
}

const lineSeparators = /[\u2028\u2029]/g;

/** U+2028 and U+2029 are escaped because common line readers split on them. */
export function toFrame(json: string, framing: Framing = 'lines'): string {
  const text = json.replace(lineSeparators, separator => `\\u${separator.charCodeAt(0).toString(16)}`);
  return framing === 'lines' ? `${text}\n` : `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`;
}
