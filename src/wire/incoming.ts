import {findNodeAtLocation, type Node, parseTree} from 'jsonc-parser';
import {messageOf, Refusal} from '../contract/errors.js';
import {limits} from '../contract/limits.js';
import {isObject} from '../contract/object.js';
import type {FrameSink} from './frames.js';
import {type Pruned, prune} from './nesting.js';

/** One message as it was read. `id` is JSON text, and undefined when no reply is wanted. */
export type Incoming =
  | {id: string | undefined; refusal: Refusal}
  | {id: string | undefined; method: string; params: object | undefined}
  | {id: string; response: Record<string, unknown>};

export type Fault = Parameters<FrameSink['fault']>[0];

const faults: Record<Fault, ConstructorParameters<typeof Refusal>> = {
  size: [
    'frame_size',
    `The message is over ${limits.max_message_bytes} bytes. Send large content as a blob, in chunks.`,
    {limit: limits.max_message_bytes},
  ],
  encoding: ['parse_error', 'The message is not UTF-8. Save or send it as UTF-8.'],
  header: ['parse_error', 'The header block has no Content-Length.'],
  truncated: ['parse_error', 'The input ended in the middle of a message.'],
};

const unread = (...refusal: ConstructorParameters<typeof Refusal>): Incoming => ({
  id: 'null',
  refusal: new Refusal(...refusal),
});

export const faulty = (fault: Fault): Incoming => unread(...faults[fault]);

const tooDeep = (): Refusal =>
  new Refusal('validation', `The message nests deeper than ${limits.max_depth} levels.`, {limit: limits.max_depth});

/** The frame is valid UTF-8, so only an escape can give half of a surrogate pair. */
const surrogateEscape = /\\ud[89a-f]/i;

function findLoneSurrogate(value: unknown): string[] | undefined {
  if (typeof value === 'string') return value.isWellFormed() ? undefined : [];
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const path = key.isWellFormed() ? findLoneSurrogate(item) : [];
    if (path) return [key.toWellFormed().slice(0, 64), ...path];
  }
  return undefined;
}

function checkText(params: unknown): Refusal | undefined {
  const path = findLoneSurrogate(params);
  return path && new Refusal('validation', `${path.join('.')} holds a lone surrogate, which is not Unicode text.`);
}

function whyInvalid({jsonrpc, method, params}: Record<string, unknown>): string | undefined {
  if (jsonrpc !== '2.0') return 'jsonrpc must be "2.0".';
  if (typeof method !== 'string') return 'method must be a string.';
  return params === undefined || typeof params === 'object' ? undefined : 'params must be an object.';
}

function classify(message: unknown, idAsSent: () => string): Incoming {
  if (!isObject(message)) return unread('invalid_frame', 'A request must be a JSON object.');
  const {id: value = null, method, params} = message;
  if (value !== null && typeof value !== 'string' && typeof value !== 'number') {
    return unread('invalid_frame', 'id must be a string, a number or null.');
  }
  const id = typeof value === 'number' && !Number.isSafeInteger(value) ? idAsSent() : JSON.stringify(value);
  if (method === undefined && ('result' in message || 'error' in message)) return {id, response: message};
  const fault = whyInvalid(message);
  if (fault) return {id, refusal: new Refusal('invalid_frame', fault)};
  return {id: 'id' in message ? id : undefined, method: String(method), params: params ?? undefined};
}

/** Reads one frame: a message, or a batch of them. A frame from a `trusted` peer is held to no limit. */
export function parseFrame(frame: string, trusted: boolean): Incoming | Incoming[] {
  const {text, tooDeep: deep}: Pruned = trusted ? {text: frame} : prune(frame, limits.max_depth);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (deep) return {id: 'null', refusal: tooDeep()};
    const hint = 'Without headers, each message or batch takes exactly one line.';
    return unread('parse_error', `The message is not JSON: ${messageOf(error).toWellFormed()}. ${hint}`);
  }
  const hasEscapes = !trusted && surrogateEscape.test(text);
  let tree: Node | undefined;

  function read(message: unknown, place: number): Incoming {
    // A 64-bit id that went through a double would come back as another number.
    const incoming = classify(message, () => {
      tree ??= parseTree(text);
      const node = tree && findNodeAtLocation(tree, Array.isArray(value) ? [place, 'id'] : ['id']);
      return node ? text.slice(node.offset, node.offset + node.length) : 'null';
    });
    if (!('method' in incoming)) return incoming;
    const refusal = deep?.has(place) ? tooDeep() : hasEscapes && checkText(incoming.params);
    return refusal ? {id: incoming.id, refusal} : incoming;
  }

  if (!Array.isArray(value)) return read(value, 0);
  if (value.length === 0) return unread('invalid_frame', 'A batch must not be empty.');
  if (value.length <= limits.max_batch_length) return value.map(read);
  return unread('validation', `A batch holds at most ${limits.max_batch_length} messages.`);
}
