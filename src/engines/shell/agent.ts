import {messageOf} from '../../contract/errors.js';
import {type Fields, fields, objects, text} from '../read.js';
import {Capture} from './capture.js';
import {type Command, startCommand} from './command.js';

/** Linux takes no longer argument. */
const maxCommandBytes = 128 * 1024 - 1;
const progressEveryMs = 100;
const answerChunk = /[\s\S]{1,262144}/gu;

const options = [
  {optionId: 'allow', name: 'Run it', kind: 'allow_once'},
  {optionId: 'deny', name: 'Do not run it', kind: 'reject_once'},
];

export interface Client {
  update(update: object): void;
  askPermission(params: object): Promise<Fields>;
}

export class CommandFailure extends Error {
  constructor(
    message: string,
    readonly exitCode?: number,
  ) {
    super(message);
  }
}

const asContent = (said: string): object[] => [{type: 'content', content: {type: 'text', text: said}}];

function commandLineOf(prompt: unknown): string {
  const line = objects(prompt)
    .flatMap(block => text(block.text) ?? [])
    .join('\n');
  if (!line.trim()) throw new CommandFailure('The prompt holds no command.');
  if (line.includes('\0')) throw new CommandFailure('A command cannot hold a NUL character.');
  if (Buffer.byteLength(line) > maxCommandBytes) {
    throw new CommandFailure('A command must be under 128 KiB. Put it in a script and run that.');
  }
  return line;
}

/** Runs each prompt as one shell command, once the client allows it. */
export class ShellAgent {
  #calls = 0;
  #cancelled = false;
  #running: Command | undefined;

  constructor(private readonly client: Client) {}

  async prompt(prompt: unknown, cwd: string): Promise<{stopReason: string}> {
    const command = commandLineOf(prompt);
    const toolCallId = `command-${++this.#calls}`;
    const toolCall = {toolCallId, name: 'shell', title: command, kind: 'execute', rawInput: {command}};
    const report = (status: string, output: string): void =>
      this.client.update({sessionUpdate: 'tool_call_update', toolCallId, status, content: asContent(output)});
    this.#cancelled = false;
    this.client.update({sessionUpdate: 'tool_call', status: 'pending', ...toolCall});
    const outcome = fields((await this.client.askPermission({toolCall, options})).outcome);
    this.#cancelled ||= outcome.outcome === 'cancelled';
    if (outcome.optionId === 'allow' && !this.#cancelled) await this.#run(command, cwd, report);
    else if (!this.#cancelled) report('failed', 'The command was denied, and did not run.');
    return {stopReason: this.#cancelled ? 'cancelled' : 'end_turn'};
  }

  async cancel(): Promise<void> {
    this.#cancelled = true;
    await this.#running?.end();
  }

  async #run(line: string, cwd: string, report: (status: string, output: string) => void): Promise<void> {
    const capture = new Capture();
    let progress: NodeJS.Timeout | undefined;
    const command = startCommand(line, cwd, output => {
      capture.add(output);
      progress ??= setTimeout(() => {
        progress = undefined;
        report('in_progress', capture.recent);
      }, progressEveryMs);
    });
    this.#running = command;
    report('in_progress', '');
    const {exitCode, signal} = await command.exited.catch(error => {
      throw new CommandFailure(`The shell could not be started in ${cwd}: ${messageOf(error)}`);
    });
    clearTimeout(progress);
    this.#running = undefined;
    report(exitCode === 0 ? 'completed' : 'failed', capture.recent);
    if (this.#cancelled) return command.end();
    for (const [piece] of capture.whole.matchAll(answerChunk)) {
      this.client.update({sessionUpdate: 'agent_message_chunk', content: {type: 'text', text: piece}});
    }
    if (exitCode === null) throw new CommandFailure(`The command was killed by ${signal}.`);
    if (exitCode !== 0) throw new CommandFailure(`The command exited with code ${exitCode}.`, exitCode);
  }
}
