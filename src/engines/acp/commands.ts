// An ACP engine's slash commands: the one that compacts, and keeping a prompt from being taken for any of them.
import {setTimeout as sleep} from 'node:timers/promises';
import type {Part} from '../engine.js';
import {type Fields, objects} from '../read.js';
import type {Compaction, Dialect} from './dialect.js';

/** Engines list their commands just after the session opens, and nothing says whether they will. */
const listWaitMs = 100;
/** Engines list their commands late, or only some, and these would cost the session its context. */
const sessionCommand = /^\/(clear|compact|compress|new|reset|resume|rewind|undo|fork|login|logout|model|exit|quit)$/i;
/** A zero-width space. Engines trim ordinary spaces before they look for a command. */
const commandGuard = '\u200b';

const firstText = (parts: Part[]): Part | undefined => parts.find(part => part.type === 'text' && part.text.trim());

/** The first word of a prompt, if it could be a command. */
function leadingName(parts: Part[]): string | undefined {
  const first = firstText(parts);
  return first?.type === 'text' ? /^\s*([/$]\S*)/.exec(first.text)?.[1] : undefined;
}

export class Commands {
  #listed: Fields[] = [];
  readonly #heard = new AbortController();
  #listing: Promise<unknown> | undefined;

  constructor(private readonly dialect: Dialect) {}

  /** Call it once the session is open. */
  expect(): void {
    if (this.dialect.commands) return;
    this.#listing = sleep(listWaitMs, undefined, {signal: this.#heard.signal, ref: false}).catch(() => {});
  }

  absorb(available: unknown): void {
    this.#listed = objects(available);
    this.#heard.abort();
  }

  async compaction(): Promise<Compaction> {
    await this.#listing;
    const command = this.#listed.find(({name}) => name === 'compact');
    return this.dialect.compaction ?? (command ? (command.input === null ? 'bare' : 'instructed') : 'none');
  }

  /** A promise if `escape` should wait for the list. Most prompts need not. */
  pendingFor(parts: Part[]): Promise<unknown> | undefined {
    return leadingName(parts) === undefined ? undefined : this.#listing;
  }

  /** ACP has no way to say that text is not a command. */
  escape(parts: Part[]): Part[] {
    const [first, name] = [firstText(parts), leadingName(parts)];
    if (first?.type !== 'text' || name === undefined || !this.#takes(name)) return parts;
    return parts.map(part => (part === first ? {type: 'text', text: commandGuard + first.text} : part));
  }

  /** An engine that has commands also drops a prompt such as `/usr/bin is empty`, as one that it does not know. */
  #takes(name: string): boolean {
    if (this.dialect.commands) return this.dialect.commands === 'unlisted';
    if (name.startsWith('$')) return this.#listed.some(command => command.name === name);
    return this.#listed.length > 0 || sessionCommand.test(name);
  }
}
