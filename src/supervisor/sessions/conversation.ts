// The commands that talk to a session, or change its context.
import type {InputBlock, UserMessage} from '../../contract/agent/content.js';
import {Refusal} from '../../contract/errors.js';
import type {Result} from '../../contract/methods.js';
import type {Transaction} from '../../ledger/ledger.js';
import {answer} from '../../session/approvals.js';
import {fork, requireTranscript, switchBranch} from '../../session/branches.js';
import {acceptingRun, commitPrompt, enqueue, requireNewMessage} from '../../session/queue.js';
import type {Run} from '../../session/rows.js';
import type {Step} from '../../session/step.js';
import {abort} from '../../session/stopping.js';
import {textBlocks} from '../../session/text.js';
import {toQueued} from '../../session/views/state.js';
import type {Changes} from '../changes.js';
import {readContents} from '../history.js';
import type {Runs} from '../runs.js';
import type {Services} from '../services.js';
import {foretellSeeding} from '../terms.js';
import {commitTo, prepared, type Request, sessionNow, type Targeted} from './request.js';

type Input = Targeted<'agent/prompt'>;

function toMessage(
  step: Step,
  {message, text = ''}: Pick<Input, 'message' | 'text'>,
  attached: InputBlock[] = [],
): UserMessage {
  if (!message)
    return {type: 'user', id: step.newId(), timestamp: step.books.now, content: [...textBlocks(text), ...attached]};
  if (message.content.some(block => block.type === 'image' && block.source.type === 'reference')) {
    throw new Refusal('invalid_request', 'no engine takes an image by reference; send it as inline_base64');
  }
  return {...message, timestamp: new Date(message.timestamp).toJSON() ?? step.books.now};
}

export class Conversation {
  constructor(
    private readonly services: Services,
    private readonly runs: Runs,
    private readonly changes: Changes,
  ) {}

  prompt(request: Request, input: Input): Promise<Result<'agent/prompt'>> {
    return this.#send(request, input, (step, tx, message) => {
      const {runId, attemptId} = this.#start(request, input, step, tx, message);
      return {runId, attemptId};
    });
  }

  followUp(request: Request, input: Targeted<'agent/follow_up'>): Promise<Result<'agent/follow_up'>> {
    return this.#send(request, input, (step, tx, message) => {
      const {runId} = step.session.run
        ? enqueue(step, 'follow_up', message, acceptingRun(step))
        : this.#start(request, input, step, tx, message);
      return {runId, messageId: message.id};
    });
  }

  steer(request: Request, {sessionId, text}: Targeted<'agent/steer'>): Promise<Result<'agent/steer'>> {
    return commitTo(this.services, request, sessionId, step => {
      if (step.run.stop) throw new Refusal('no_active_run', `run ${step.run.runId} is stopping; send a follow_up`);
      const {runId, messageId} = enqueue(step, 'steer', toMessage(step, {text}), step.run.runId);
      return {runId, messageId};
    });
  }

  async abort(request: Request, {sessionId, runId: only}: Targeted<'agent/abort'>): Promise<Result<'agent/abort'>> {
    const {runId, dropped} = await commitTo(this.services, request, sessionId, step =>
      abort(step, 'A client aborted the run.', {runId: only}),
    );
    const contents = await readContents(
      this.services.ledger,
      dropped.map(queued => queued.content),
    );
    return {runId, dropped: dropped.map(queued => toQueued(queued, contents))};
  }

  resolveApproval(request: Request, params: Targeted<'agent/resolve_approval'>): Promise<object> {
    const {sessionId, approvalId, decision, reason} = params;
    return commitTo(this.services, request, sessionId, step => {
      answer(step, approvalId, typeof decision === 'string' ? decision : decision.type, reason);
      return {};
    });
  }

  /** Resolves once the run has started, with the way to wait for the compaction's end. */
  async compact(
    request: Request,
    {sessionId, instruction}: Targeted<'agent/compact_session'>,
  ): Promise<(signal: AbortSignal) => Promise<Result<'agent/compact_session'>>> {
    void this.services.ledger.claim();
    const {runId, turnId, attemptId} = await commitTo(this.services, request, sessionId, (step, tx) => {
      step.requireIdle();
      requireTranscript(step);
      const terms = this.runs.terms(step, request.caller);
      if (!terms.traits.remembers)
        throw new Refusal('invalid_request', `engine ${terms.spec.id} has no context to compact`);
      const run = this.runs.start(step, tx, {terms, open: () => ({compact: {instruction}})});
      return {runId: run.runId, turnId: run.turnId, attemptId: run.attemptId};
    });
    const {ledger} = this.services;
    const look = async (): Promise<Result<'agent/compact_session'> | undefined> => {
      if ((await ledger.row('session', sessionId))?.body.run?.turnId === turnId) return undefined;
      const {compaction, result} = (await ledger.row('supervised', attemptId))?.body ?? {};
      return compaction
        ? {runId, status: 'completed', ...compaction}
        : result && {runId, status: result.status, error: result.error};
    };
    return signal => this.changes.until(sessionId, look, signal);
  }

  fork(request: Request, params: Targeted<'agent/fork_session'>): Promise<Result<'agent/fork_session'>> {
    const {sessionId, fromMessageId, beforeMessageId, branchId = this.services.newId()} = params;
    const point = {messageId: fromMessageId ?? beforeMessageId ?? '', before: fromMessageId === undefined};
    return commitTo(this.services, request, sessionId, step => {
      fork(step, branchId, point);
      foretellSeeding(step, request.caller, this.services.engines);
      return {branchId};
    });
  }

  switchBranch(request: Request, {sessionId, branchId}: Targeted<'agent/switch_branch'>): Promise<{branchId: string}> {
    return commitTo(this.services, request, sessionId, step => {
      switchBranch(step, branchId);
      foretellSeeding(step, request.caller, this.services.engines);
      return {branchId};
    });
  }

  rename(request: Request, {sessionId, title}: Targeted<'agent/rename'>): Promise<object> {
    return commitTo(this.services, request, sessionId, step => {
      step.fact('session_renamed', {title: title?.trim() || undefined});
      return {};
    });
  }

  #start(request: Request, input: Input, step: Step, tx: Transaction, message: UserMessage): Run {
    step.requireIdle();
    requireNewMessage(step, message);
    const terms = this.runs.terms(step, request.caller, input);
    if (input.mcpServers) this.runs.remember(tx, step.sessionId, input.mcpServers);
    return this.runs.start(step, tx, {terms, attemptId: input.attemptId, open: () => commitPrompt(step, message)});
  }

  #send<R>(
    request: Request,
    input: Input,
    decide: (step: Step, tx: Transaction, message: UserMessage) => R,
  ): Promise<R> {
    const {sessionId, attachments} = input;
    const send = (attached: () => InputBlock[]): Promise<R> => {
      void this.services.ledger.claim();
      return commitTo(this.services, request, sessionId, (step, tx) =>
        decide(step, tx, toMessage(step, input, attached())),
      );
    };
    if (!attachments?.length) return send(() => []);
    const read = async (): Promise<InputBlock[]> => {
      const [{cwd}, {readAttachments}] = await Promise.all([
        sessionNow(this.services, sessionId),
        import('./attachments.js'),
      ]);
      return readAttachments(attachments, cwd);
    };
    return prepared(request, read, send);
  }
}
