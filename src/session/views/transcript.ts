import type {Block, Message} from '../../contract/agent/content.js';
import {shorten} from '../text.js';

const maxLength = 8 * 1024 * 1024;
const maxResultBytes = 16 * 1024;

/** Long tool output and images stand whole in their records; a second copy would double the store. */
function abridged(block: Block, {type}: Message): Block | {type: 'image'; mimeType: string} {
  if (block.type === 'image') return {type: 'image', mimeType: block.mimeType};
  return block.type === 'text' && type === 'tool_result'
    ? {...block, text: shorten(block.text, maxResultBytes)}
    : block;
}

/** A run's evidence: a JSON line for each message, with the sequence of the record that holds it. */
export class Transcript {
  #text = '';

  constructor(private readonly sessionId: string) {}

  /** Returns whether there is room for more. If not, the last line says where the rest is. */
  add(message: Message, record: number): boolean {
    const sequence = String(record);
    const content = message.content.map(block => abridged(block, message));
    const length = content.reduce((sum, block) => sum + ('text' in block ? block.text.length : 0), this.#text.length);
    const fits = length <= maxLength;
    const line = fits ? {...message, content, sequence} : {type: 'continued', sessionId: this.sessionId, sequence};
    this.#text += `${JSON.stringify(line)}\n`;
    return fits;
  }

  toString(): string {
    return this.#text;
  }
}
