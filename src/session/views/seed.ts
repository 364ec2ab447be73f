// The transcript as text, for an engine session that did not hear it.
import type {Block, Message} from '../../contract/agent/content.js';
import {shorten} from '../text.js';

/** About 100,000 tokens, which leaves room in every current model. */
const maxSeedLength = 400_000;
const maxToolBytes = 8192;

function blockText(block: Block): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'image':
      return '\n(an image)\n';
    case 'tool_call':
      return `\n(called ${block.toolName} with ${shorten(JSON.stringify(block.arguments), maxToolBytes)})`;
    default:
      return '';
  }
}

function entryOf(message: Message): string {
  const text = message.content.map(blockText).join('').trim();
  const limit = message.type === 'tool_result' ? maxToolBytes : maxSeedLength / 2;
  return text && `<${message.type}>\n${shorten(text, limit)}\n</${message.type}>\n`;
}

/** Past its limit it keeps the first message, which usually states the task, and the newest. */
export class Seed {
  #entries: string[] = [];
  #length = 0;
  /** The entries after the first and before this one are left out. */
  #keptFrom = 1;

  add(message: Message): void {
    const entry = entryOf(message);
    if (!entry) return;
    this.#entries.push(entry);
    this.#length += entry.length;
    while (this.#length > maxSeedLength && this.#keptFrom < this.#entries.length - 1) {
      this.#length -= this.#entries[this.#keptFrom]?.length ?? 0;
      this.#entries[this.#keptFrom++] = '';
    }
  }

  /** Empty if there is nothing to tell. */
  toString(): string {
    if (this.#entries.length === 0) return '';
    const leftOut = this.#keptFrom > 1 ? `(${this.#keptFrom - 1} messages are left out here)\n` : '';
    const [first, ...rest] = this.#entries;
    const lead = 'This conversation began earlier. Its history follows as context only: do not carry it out again.';
    return `${lead}\n<history>\n${first}${leftOut}${rest.join('')}</history>\nThe new message follows.\n\n`;
  }
}
