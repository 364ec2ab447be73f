// pi, through `pi --mode rpc` with our extension loaded.
import {createRequire} from 'node:module';
import type {McpServer, ModelInfo} from '../../contract/settings.js';
import {Channel} from '../channel.js';
import {agreeOn, byName, textOfParts} from '../convert.js';
import type {Abilities, Engine, EngineFailure, EngineSettings, Launch, NativeRef, Part, TurnEnd} from '../engine.js';
import {sortFailure} from '../failures.js';
import {type Fields, fields, objects, parseObject, text} from '../read.js';
import {Turn} from '../turn.js';
import {PiTurn} from './events.js';
import {Catalogue, type Choice} from './models.js';
import {type ExtensionSettings, names} from './names.js';

const questions: unknown[] = ['confirm', 'select', 'input', 'editor'];

const tooOld = 'This pi is too old. With Node 22.19 or later, run "npm install -g @earendil-works/pi-coding-agent".';
const tooSmall = /^(Nothing to compact|Already compacted)/;

/** pi reads `$NAME` in these values as a variable, and a leading `!` as a command to run. */
const verbatim = (value: string): string => value.replace(/\$|^!/g, sign => `$${sign}`);

function serverConfig({name, type, command, args, env, url, headers}: McpServer): [string, object] {
  if (type === 'sse') throw new Error(`pi cannot use MCP server ${name}: it has no sse transport. Use http.`);
  const transport = url ? {url, headers: byName(headers, verbatim)} : {command, args, env: byName(env, verbatim)};
  return [name, {...transport, exposure: 'direct'}];
}

/** A leading slash would run a command or expand a template, and only a space before it prevents that. */
const promptOf = (parts: Part[]): Fields => ({
  message: textOfParts(parts).replace(/^\//, ' /'),
  images: parts.filter(part => part.type === 'image'),
});

export async function start(launch: Launch): Promise<Engine> {
  const extension = createRequire(import.meta.url).resolve('#dist/pi-extension.js');
  const channel = new Channel(launch, {args: [...launch.spec.args, '--mode', 'rpc', '--extension', extension]});
  const engine = new Pi(launch, channel);
  await channel.open(() => engine.open());
  return engine;
}

class Pi implements Engine {
  session = '';
  resumed = false;
  readonly exited: Promise<unknown>;
  #catalogue!: Catalogue;
  #choice!: Choice;
  #extensionError: string | undefined;
  #current: PiTurn | undefined;
  #begun: Promise<void> | undefined;

  constructor(
    private readonly launch: Launch,
    private readonly channel: Channel,
  ) {
    this.exited = channel.exited;
    channel.receive = message => this.#receive(message);
  }

  get abilities(): Abilities {
    return {images: this.#choice.images, instructions: true, forgetsInterrupted: false};
  }

  async open(): Promise<void> {
    const {from, settings} = this.launch;
    const {commands} = await this.#request('get_commands');
    if (!objects(commands).some(({name}) => name === names.configure)) {
      throw new Error('pi did not load the extension that makes it ask before it acts.');
    }
    const {models} = await this.#request('get_available_models');
    this.#catalogue = new Catalogue(models, await this.#request('get_state'));
    this.resumed = from !== undefined && (await this.#resume(from));
    if (from && !this.resumed) await this.#request('new_session');
    this.session = text((await this.#request('get_state')).sessionFile) ?? '';
    await this.#apply(settings, Object.fromEntries((settings.mcpServers ?? []).map(serverConfig)));
  }

  async models(): Promise<ModelInfo[]> {
    return this.#catalogue.list();
  }

  async configure(settings: EngineSettings): Promise<boolean> {
    if (!agreeOn(['mcpServers'], settings, this.launch.settings)) return false;
    await this.channel.timely('take its settings', this.#apply(settings));
    return true;
  }

  prompt(parts: Part[]): Promise<TurnEnd> {
    const current = this.#newTurn();
    const begun = current.deliver(this.#request('prompt', promptOf(parts)));
    this.#begun = begun;
    return current.turn.run(() => begun);
  }

  /** Sent as a prompt, because a `steer` that just misses the run is held for the next one. */
  async steer(parts: Part[]): Promise<boolean> {
    const current = this.#current;
    try {
      await this.#begun;
      if (!current?.turn.live || current.turn.stopping) return false;
      await current.deliver(this.#request('prompt', {...promptOf(parts), streamingBehavior: 'steer'}));
      return true;
    } catch {
      return false;
    }
  }

  async canCompact(): Promise<boolean> {
    return true;
  }

  compact(customInstructions?: string): Promise<TurnEnd> {
    const {turn} = this.#newTurn();
    return turn.run(() =>
      this.#request('compact', {customInstructions}).then(
        ({summary}) => turn.end({status: 'completed', summary: text(summary)}),
        (failure: EngineFailure) => {
          if (turn.stopping) turn.end({status: 'interrupted'});
          else turn.end(tooSmall.test(failure.message) ? {status: 'completed', declined: true} : failure);
        },
      ),
    );
  }

  interrupt(): void {
    this.#current?.turn.interrupt();
  }

  stop(): Promise<void> {
    return this.channel.stop();
  }

  #newTurn(): PiTurn {
    // In this order, since an abort goes on to whatever is still queued.
    const stop = (): Promise<unknown> => Promise.all([this.#request('clear_queue'), this.#request('abort')]);
    this.#current = new PiTurn(new Turn(this.channel, this.launch.host, stop), this.#choice, this.launch.env.HOME);
    return this.#current;
  }

  /** Given a file that is gone, pi opens an empty session and says nothing. */
  async #resume({session, forkAt}: NativeRef): Promise<boolean> {
    try {
      await this.#request('switch_session', {sessionPath: session});
      if (forkAt) await this.#command(names.fork, forkAt);
      const {messageCount, sessionFile} = await this.#request('get_state');
      return Boolean(messageCount) && (sessionFile === session) === !forkAt;
    } catch {
      return false;
    }
  }

  async #apply(settings: EngineSettings, servers?: ExtensionSettings['servers']): Promise<void> {
    const choice = this.#catalogue.choose(settings);
    await this.#request('set_model', choice.model);
    if (choice.level) await this.#request('set_thinking_level', {level: choice.level});
    this.#choice = choice;
    await this.#command(names.configure, JSON.stringify({instructions: settings.instructions, servers}));
  }

  /** A command that throws is still answered as a success, after an event with the error. */
  async #command(name: string, argument: string): Promise<void> {
    this.#extensionError = undefined;
    const {disposition} = await this.#request('prompt', {message: `/${name} ${argument}`});
    // On Node 20, npm quietly installs a pi from before 1.0, which never says when a turn is over.
    if (disposition === undefined) throw sortFailure({message: tooOld, code: 'engine_unavailable'});
    if (this.#extensionError) throw sortFailure({message: this.#extensionError, code: 'other'});
  }

  async #request(type: string, params: object = {}): Promise<Fields> {
    const {success, data, error} = await this.channel.request(id => ({id: String(id), type, ...params}));
    if (success === true) return fields(data);
    throw sortFailure({message: text(error) ?? `pi refused ${type}.`});
  }

  #receive(message: Fields): void {
    const {type, id, method} = message;
    if (type === 'response') this.channel.settle(id, message);
    else if (type === 'extension_ui_request' && questions.includes(method)) void this.#answer(message);
    else if (method === 'notify') this.#notice(text(message.message) ?? '');
    else if (type !== 'extension_error') this.#current?.event(message);
    else if (message.event === 'command') this.#extensionError = text(message.error);
    else this.channel.diagnose(`An extension of pi failed: ${text(message.error)}`);
  }

  /** pi goes on without an MCP server that it cannot reach, and only leaves a notice. */
  #notice(words: string): void {
    const failed = this.launch.settings.mcpServers?.find(({name}) => words.includes(`\n  ${name}: failed`));
    if (failed) this.channel.fail(`could not connect to MCP server ${failed.name}`);
    this.channel.diagnose(words);
  }

  /** A question from any other extension is dismissed. */
  async #answer({id, title, message}: Fields): Promise<void> {
    const call = title === names.approval ? parseObject(text(message)) : undefined;
    const answer = call ? {confirmed: (await this.#current?.approve(call)) ?? false} : {cancelled: true};
    this.channel.send({type: 'extension_ui_response', id: text(id), ...answer});
  }
}
