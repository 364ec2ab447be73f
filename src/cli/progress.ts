import {type AgentEvent, type AgentRecord, type Client, toolDetails} from '../client/index.js';
import {Approvals} from './approvals.js';
import {duration, joined, type Spend, spend, toolLine} from './format.js';
import {coloursFor} from './output.js';
import {isDenial} from './records.js';
import {StatusLine} from './status-line.js';
import {oneLine} from './text.js';

const spendEveryMs = 1000;
const glimpseLength = 200;

/** Shows on stderr what the followed sessions are doing, and gets their approvals answered. */
class Progress {
  readonly #colours = coloursFor(process.stderr);
  readonly #startedAt = performance.now();
  readonly #status = new StatusLine(() => this.#describe());
  readonly #approvals: Approvals;
  readonly #releases: (() => void)[] = [];
  readonly #labels = new Map<string, string>();
  #activity = 'starting';
  #isWriting = false;
  #spend = '';

  constructor(client: Client) {
    this.#approvals = new Approvals(client, this.#status);
    this.#releases.push(client.on('agent/record', record => this.#onRecord(record)));
    if (this.#status.isLive) this.#releases.push(client.on('agent/event', event => this.#onEvent(event)));
  }

  /** Names the sessions, where there are several, and takes up approvals that were pending before we listened. */
  adopt(sessions: readonly {sessionId: string; profileId: string; pendingApproval?: unknown}[]): void {
    for (const {sessionId, profileId, pendingApproval} of sessions) {
      if (sessions.length > 1) this.#labels.set(sessionId, `${profileId}: `);
      if (pendingApproval) this.#approvals.check(sessionId);
    }
  }

  /** No notification carries the spend of a run in flight, so it is read while there is a line to show it on. */
  trackSpend(read: () => Promise<Spend>): void {
    if (!this.#status.isLive) return;
    const update = async (): Promise<void> => {
      this.#spend = await read().then(spend, () => this.#spend);
    };
    const timer = setInterval(update, spendEveryMs).unref();
    this.#releases.push(() => clearInterval(timer));
  }

  note(text: string): void {
    this.#status.note(text);
  }

  async close(): Promise<void> {
    for (const release of this.#releases) release();
    await this.#approvals.close();
    this.#status.close();
  }

  #describe(): string {
    const activity = this.#isWriting ? this.#activity.trimEnd().split('\n').at(-1) : this.#activity;
    const elapsed = duration(performance.now() - this.#startedAt);
    return joined(elapsed, this.#spend, this.#colours.dim(oneLine(activity ?? '', glimpseLength)));
  }

  #onEvent(event: AgentEvent): void {
    const before = this.#isWriting ? this.#activity : '';
    if (event.type === 'message_delta') this.#activity = (before + event.payload.delta.text).slice(-glimpseLength);
    else if (event.type === 'tool_call_requested') this.#activity = toolLine(toolDetails(event));
    else if (event.type === 'model_retry_scheduled') this.#activity = 'waiting to retry';
    else if (event.type === 'run_started') this.#activity = 'working';
    else if (event.type === 'run_finished') this.#activity = 'checking the work';
    else return;
    this.#isWriting = event.type === 'message_delta';
  }

  #onRecord(record: AgentRecord): void {
    const {dim, red} = this.#colours;
    const label = this.#labels.get(record.sessionId) ?? '';
    if (record.type === 'tool_call_requested') this.note(dim(label + toolLine(toolDetails(record))));
    if (record.type === 'approval_requested') this.#approvals.check(record.sessionId);
    if (record.type === 'approval_resolved') this.#approvals.resolved(record.payload.approvalId);
    if (isDenial(record)) this.note(`${label}${red('denied')}`);
  }
}

/** Shows progress for as long as `work` lasts. */
export async function withProgress<T>(client: Client, work: (progress: Progress) => Promise<T>): Promise<T> {
  const progress = new Progress(client);
  try {
    return await work(progress);
  } finally {
    await progress.close();
  }
}
