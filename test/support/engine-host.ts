// Drives an engine through its adapter, with no daemon in between.
import {EventEmitter, once} from 'node:events';
import type {ExecutionContext} from 'ava';
import type {EngineEntry} from '../../src/contract/settings.js';
import type {EngineEvent, EngineHost, Launch, Part, ToolCall} from '../../src/engines/engine.js';
import {engines} from '../../src/engines/engines.js';
import {engineSpecs} from '../../src/engines/specs.js';
import {scratch} from './scratch.js';

export const parts = (text: string): Part[] => [{type: 'text', text}];

export class RecordingHost implements EngineHost {
  events: EngineEvent[] = [];
  asked: ToolCall[] = [];
  diagnostics: string[] = [];
  answer: (call: ToolCall) => boolean | Promise<boolean> = () => true;
  congestion = (): Promise<void> | undefined => undefined;
  readonly #changes = new EventEmitter();

  emit(event: EngineEvent) {
    this.events.push(event);
    this.#changes.emit('change');
  }

  async approve(call: ToolCall) {
    this.asked.push(call);
    this.#changes.emit('change');
    return this.answer(call);
  }

  diagnose(text: string) {
    this.diagnostics.push(text);
  }

  of<Type extends EngineEvent['type']>(type: Type) {
    return this.events.filter((event): event is EngineEvent & {type: Type} => event.type === type);
  }

  get text() {
    return this.of('text')
      .map(event => event.text)
      .join('');
  }

  async until(check: () => unknown) {
    while (!check()) await once(this.#changes, 'change');
  }
}

/** Starts the engine `id` of a config that has this entry for it, and stops it when the test ends. */
export async function startEngine(
  t: ExecutionContext,
  id: string,
  entry: EngineEntry = {},
  more: Partial<Launch> = {},
) {
  const spec = engineSpecs({[id]: entry})[id]!;
  const host = new RecordingHost();
  const cwd = more.cwd ?? scratch();
  const env = {PATH: process.env.PATH, ...spec.env};
  const engine = await engines.start({
    spec,
    cwd,
    env,
    settings: {},
    host,
    signal: new AbortController().signal,
    ...more,
  });
  t.teardown(() => engine.stop());
  /** Runs one turn and returns its text. */
  const ask = async (text: string) => {
    host.events = [];
    await engine.prompt(parts(text));
    return host.text;
  };
  return {engine, host, cwd, ask};
}
