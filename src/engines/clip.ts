const shortestSecret = 8;

/**
 * Shortens text without cutting through any of the given values. Secrets are masked later by their whole value, so
 * half of one would be stored as it is.
 */
export class Clipper {
  readonly #values: string[];
  /** How much text must be kept beyond a cut for a value across it to be seen. */
  readonly margin: number;

  constructor(values: (string | undefined)[]) {
    this.#values = values.filter((value): value is string => value !== undefined && value.length >= shortestSecret);
    this.margin = Math.max(0, ...this.#values.map(value => value.length));
  }

  head(text: string, limit: number): string {
    if (text.length <= limit) return text;
    let cut = limit;
    for (let span = this.#across(text, cut); span; span = this.#across(text, cut)) cut = span.start;
    return `${text.slice(0, cut).toWellFormed()}…`;
  }

  tail(text: string, limit: number): string {
    if (text.length <= limit) return text;
    let cut = text.length - limit;
    for (let span = this.#across(text, cut); span; span = this.#across(text, cut)) cut = span.end;
    return `…${text.slice(cut).toWellFormed()}`;
  }

  #across(text: string, cut: number): {start: number; end: number} | undefined {
    for (const value of this.#values) {
      const from = Math.max(0, cut - value.length + 1);
      const found = text.slice(from, cut + value.length - 1).indexOf(value);
      if (found >= 0) return {start: from + found, end: from + found + value.length};
    }
    return undefined;
  }
}
