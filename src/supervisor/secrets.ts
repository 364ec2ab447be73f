import type {McpServer} from '../contract/settings.js';
import type {Environment} from '../engines/engine.js';
import {cleanText, mapStrings} from '../session/text.js';

const secretName = /key|token|secret|passw|credential/i;
const shortestSecret = 8;
const mask = '[masked]';
/** Holding back less would stall ordinary words that end like a secret starts, and it gives nothing away. */
const shortestHeld = 3;

const anyOf = (texts: string[]): RegExp =>
  new RegExp(texts.map(text => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');

/** Hides the secrets that an engine or a gate was given in whatever comes back from it. */
export class Masker {
  readonly #secrets: string[];
  readonly #pattern: RegExp | undefined;

  constructor(env: Environment, servers: readonly McpServer[] = []) {
    const variables = Object.entries(env).flatMap(([name, value]) => (value && secretName.test(name) ? [value] : []));
    const given = servers.flatMap(({env = [], headers = []}) => [...env, ...headers]).map(({value}) => value);
    const spellings = [...variables, ...given].flatMap(value => [
      value,
      value.trim().replace(/^(bearer|basic) +/i, ''),
      JSON.stringify(value).slice(1, -1),
    ]);
    // Longest first, or a secret that starts with another would keep its end.
    this.#secrets = [...new Set(spellings)]
      .filter(value => value.length >= shortestSecret)
      .sort((a, b) => b.length - a.length);
    this.#pattern = this.#secrets.length > 0 ? anyOf(this.#secrets) : undefined;
  }

  /** Also makes the text fit to store. Mask before cutting: half a secret is not found. */
  readonly text = (text: string): string => cleanText(this.#hide(text));

  json<T>(value: T): T {
    return mapStrings(value, this.text);
  }

  /** Leaves every other byte as it is, whatever the encoding. */
  bytes(bytes: Buffer): Buffer {
    const present = this.#secrets.filter(secret => bytes.includes(secret));
    if (present.length === 0) return bytes;
    const pattern = anyOf(present.map(secret => Buffer.from(secret).toString('latin1')));
    return Buffer.from(bytes.toString('latin1').replace(pattern, mask), 'latin1');
  }

  /** For text that comes in pieces. Each call returns what is safe to show now; `last` gives up the rest. */
  stream(): (piece: string, last: boolean) => string {
    let open = '';
    let shown = '';
    return (piece, last) => {
      const text = this.#hide(open + piece);
      const from = text.startsWith(shown) ? shown.length : 0;
      const secretStart = last ? 0 : this.#startOfSecret(text);
      const halfPair = !last && /[\ud800-\udbff]/.test(text.slice(-1)) ? 1 : 0;
      const held = secretStart >= shortestHeld ? secretStart : halfPair;
      const to = Math.max(from, text.length - held);
      const openFrom = text.length - Math.max(secretStart, halfPair);
      open = text.slice(openFrom);
      shown = text.slice(openFrom, to);
      return cleanText(text.slice(from, to));
    };
  }

  #hide(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, mask) : text;
  }

  /** The length of the longest end of the text that some secret starts with. */
  #startOfSecret(text: string): number {
    let longest = 0;
    for (const secret of this.#secrets) {
      let at = text.indexOf(secret.charAt(0), text.length - secret.length + 1);
      while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(secret.charAt(0), at + 1);
      if (at >= 0) longest = Math.max(longest, text.length - at);
    }
    return longest;
  }
}
