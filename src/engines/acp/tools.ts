import {homeRelative} from '../convert.js';
import type {EngineEvent, FileDiff, Part, ToolCall, ToolKind} from '../engine.js';
import {type Fields, fields, objects, oneOf, text, texts, toolInput} from '../read.js';
import {diffsOf, outputOf} from './content.js';

const kinds: ToolKind[] = ['read', 'edit', 'delete', 'move', 'search', 'execute', 'think', 'fetch', 'other'];
const pathKeys = ['path', 'filePath', 'filepath', 'file_path', 'dir_path'];
const identifier = /^[a-z][\w.-]{0,63}$/;
const plainWord = /^[\w./=:@%+,-]+$/;

/** All that the updates of one call have said so far. */
interface OpenCall {
  call: ToolCall;
  output: Part[];
  announced: boolean;
  waiting?: NodeJS.Timeout;
}

const quote = (word: string): string => (plainWord.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const commandOf = ({command, cmd}: Fields): string | undefined =>
  text(command) ?? text(cmd) ?? (texts(command).map(quote).join(' ') || undefined);

function locationsOf(update: Fields, input: Fields, diffs: FileDiff[]): string[] {
  const listed = objects(update.locations).map(({path}) => path);
  const paths = texts([...listed, ...pathKeys.map(key => input[key]), ...diffs.map(({path}) => path)]);
  return paths.filter(Boolean).map(path => homeRelative(path));
}

function newCall(id: string, {title}: Fields): ToolCall {
  // Engines that give no name mostly open with the tool's name as the title.
  const name = identifier.test(text(title) ?? '') ? text(title) : undefined;
  return {id, name: name ?? '', kind: 'other', input: {}, locations: [], diffs: []};
}

/** An update gives only the fields that changed. */
function merge(call: ToolCall, update: Fields): ToolCall {
  const given = toolInput(update.rawInput);
  const input = Object.keys(given).length > 0 ? given : call.input;
  const kind = oneOf(kinds, update.kind) ?? call.kind;
  const diffs = diffsOf(update.content);
  return {
    id: call.id,
    name: text(update.name) || (call.name === call.kind ? '' : call.name) || kind,
    kind,
    title: text(update.title) ?? call.title,
    input,
    command: kind === 'execute' ? commandOf(input) : undefined,
    locations: [...new Set([...call.locations, ...locationsOf(update, input, diffs)])],
    diffs: diffs.length > 0 ? diffs : call.diffs,
  };
}

const hasInput = ({kind, command, input}: ToolCall): boolean =>
  kind === 'execute' ? command !== undefined : Object.keys(input).length > 0;

function rawOutputOf({rawOutput}: Fields): Part[] {
  if (rawOutput === undefined || rawOutput === null) return [];
  const {output, error} = fields(rawOutput);
  return [{type: 'text', text: text(rawOutput) ?? text(output) ?? text(error) ?? JSON.stringify(toolInput(rawOutput))}];
}

/** Turns one turn's tool call updates, which may repeat, skip or reorder steps, into one call and one result each. */
export class ToolCalls {
  readonly #open = new Map<string, OpenCall>();
  readonly #ended = new Set<string>();
  #unnamed = 0;

  /** A call that has no input yet is announced all the same after `patienceMs`. */
  constructor(
    private readonly emit: (event: EngineEvent) => void,
    private readonly patienceMs: number,
  ) {}

  update(update: Fields): void {
    const {status, sessionUpdate} = update;
    const id = this.#idOf(update);
    if (sessionUpdate === 'tool_call_update' && this.#ended.has(id)) return;
    const open = this.#absorb(id, update);
    const output = outputOf(update.content);
    if (output.length > 0) open.output = output;
    // A pending call may still be waiting for the model to finish writing its input.
    if ((status ?? 'pending') !== 'pending' || hasInput(open.call)) this.#announce(open);
    else open.waiting ??= setTimeout(() => this.#announce(open), this.patienceMs);
    if (status === 'completed' || status === 'failed') this.#end(open, update);
    else if (open.announced && output.length > 0) {
      this.emit({
        type: 'tool_progress',
        id,
        text: output.map(part => (part.type === 'text' ? part.text : '')).join(''),
      });
    }
  }

  /** The call that a permission request is about, whether or not it was announced. */
  asked(toolCall: Fields): ToolCall {
    const open = this.#absorb(this.#idOf(toolCall), toolCall);
    this.#announce(open);
    return open.call;
  }

  /** Announces the calls whose input never came. */
  flush(): void {
    for (const open of this.#open.values()) this.#announce(open);
  }

  #idOf({toolCallId}: Fields): string {
    return text(toolCallId) || (typeof toolCallId === 'number' ? String(toolCallId) : `unnamed-${++this.#unnamed}`);
  }

  #absorb(id: string, update: Fields): OpenCall {
    const open = this.#open.get(id) ?? {call: newCall(id, update), output: [], announced: false};
    open.call = merge(open.call, update);
    this.#open.set(id, open);
    this.#ended.delete(id);
    return open;
  }

  #announce(open: OpenCall): void {
    if (open.announced) return;
    open.announced = true;
    clearTimeout(open.waiting);
    this.emit({type: 'tool_call', call: open.call});
  }

  #end({call: {id, diffs}, output}: OpenCall, update: Fields): void {
    this.#open.delete(id);
    this.#ended.add(id);
    const isError = update.status === 'failed';
    const content = output.length > 0 ? output : rawOutputOf(update);
    this.emit({type: 'tool_result', id, isError, content, ...(!isError && diffs.length > 0 && {diffs})});
  }
}
