import {type AgentRecord, type Client, type Message, toolDetails} from '../client/index.js';
import {recordPages} from '../client/pages.js';
import {untilStopped} from './deadline.js';
import {exitCodes} from './exit.js';
import {settingsLine, textOf, toolLine} from './format.js';
import type {Invocation} from './invoke.js';
import {coloursFor, print} from './output.js';
import {isDenial} from './records.js';
import {findTarget, statesOf} from './target.js';
import {indent, plain, safeJson} from './text.js';

const {bold, cyan, dim, green, red, yellow} = coloursFor(process.stdout);

function describeMessage(message: Message): string {
  const text = plain(textOf(message.content)).trimEnd();
  if (message.type === 'user') return bold(text.replace(/^/gm, '> '));
  return message.type === 'assistant' ? text : '';
}

function describe(record: AgentRecord): string {
  if (isDenial(record)) return red('  denied');
  switch (record.type) {
    case 'message_committed':
      return describeMessage(record.payload.message);
    case 'tool_call_requested':
      return cyan(toolLine({name: record.payload.toolName, ...toolDetails(record)}));
    case 'approval_requested':
      return yellow(`  approval ${record.payload.approvalId}`);
    case 'approval_resolved':
      return green('  allowed');
    case 'tool_execution_finished': {
      const output = indent(plain(textOf(record.payload.content)).trimEnd());
      return output && (record.payload.isError ? red : dim)(output);
    }
    case 'tool_execution_interrupted':
    case 'run_interrupted':
      return red(`[interrupted: ${plain(record.payload.reason)}]`);
    case 'run_cancelled':
      return red('[cancelled]');
    case 'session_compacted':
      return dim('[context compacted]');
    case 'active_branch_changed':
      return dim(`[now on branch ${record.payload.branchId}]`);
    case 'configuration_changed':
      return dim(`[${settingsLine(record.payload)}]`);
    default:
      return '';
  }
}

/** Prints each session's records from where it last left off. */
class Printer {
  readonly #cursors = new Map<string, string | undefined>();
  #lastSession: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly profiles: ReadonlyMap<string, string>,
    private readonly json: boolean,
  ) {}

  /** Resolves to false once the reader has gone. */
  async catchUp(): Promise<boolean> {
    for (const sessionId of this.profiles.keys()) {
      for await (const records of recordPages(this.client, sessionId, this.#cursors.get(sessionId))) {
        this.#cursors.set(sessionId, records.at(-1)?.sequence);
        const lines = this.json ? records.map(record => safeJson(record)) : this.#describe(sessionId, records);
        if (lines.length > 0 && !(await print(lines.join('\n')))) return false;
      }
    }
    return true;
  }

  #describe(sessionId: string, records: AgentRecord[]): string[] {
    const lines = records.map(describe).filter(Boolean);
    if (lines.length === 0 || this.profiles.size === 1 || this.#lastSession === sessionId) return lines;
    this.#lastSession = sessionId;
    return [dim(`== ${this.profiles.get(sessionId)} ==`), ...lines];
  }
}

export async function logs(
  {json, interrupted, open}: Invocation,
  [id]: string[],
  {follow}: {follow?: boolean},
): Promise<number> {
  const client = await open();
  const {kind, id: taskId, sessionIds} = await findTarget(client, id);
  const states = await statesOf(client, sessionIds);
  const printer = new Printer(client, new Map(states.map(state => [state.sessionId, state.profileId])), json);
  if (follow) {
    await Promise.all(sessionIds.map(sessionId => client.call('agent/subscribe', {sessionId})));
    const ended: Promise<unknown> = kind === 'job' ? client.call('work/wait', {taskId}) : client.closed;
    await printUntil(untilStopped(ended, interrupted), client, printer);
  } else await printer.catchUp();
  return exitCodes.done;
}

/** A notification only says when to read again, so a slow reader of our output costs no memory. */
async function printUntil(ended: Promise<unknown>, client: Client, printer: Printer): Promise<void> {
  let wake = (): void => {};
  let isOver = false;
  const finish = (): void => {
    isOver = true;
    wake();
  };
  ended.then(finish, finish);
  client.on('agent/record', () => wake());
  for (;;) {
    const wasOver = isOver;
    const woken = new Promise<void>(resolve => {
      wake = resolve;
    });
    if (!(await printer.catchUp())) return;
    if (wasOver) return void (await ended);
    await woken;
  }
}
