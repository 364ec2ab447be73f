import {maxNoteBytes} from '../../contract/agent/content.js';
import type {EngineEvent, ToolCall} from '../../engines/engine.js';
import {denial, settle} from '../../session/approvals.js';
import {type DeclaredCall, declareCall, finishCall} from '../../session/calls.js';
import type {Session} from '../../session/rows.js';
import {keepContext} from '../../session/runs.js';
import {headOf} from '../../session/text.js';
import type {Listener, Seat} from '../engines/seat.js';
import type {Masker} from '../secrets.js';
import type {Desk} from './desk.js';
import type {Meter} from './meter.js';
import type {Scribe} from './scribe.js';
import {toDeclared, toResult} from './translate.js';
import {Voice} from './voice.js';

export interface ObserverParts {
  scribe: Scribe;
  desk: Desk;
  meter: Meter;
  masker: Masker;
  newId(): string;
  /** No tool call is open any more. */
  onQuiet(): void;
}

interface Tracked {
  /** One engine call is several of ours if it asks more than once. */
  toolCallIds: string[];
  isAsked: boolean;
  updates: number;
}

/** Records what an engine says and does during one turn. */
export class Observer implements Listener {
  readonly voice: Voice;
  /** While set, it gathers the engine's text, which is then not a message. */
  aside: string[] | undefined;
  readonly #calls = new Map<string, Tracked>();
  #context: Session['context'];
  #isProgressDue = false;

  constructor(
    private readonly seat: Seat,
    private readonly parts: ObserverParts,
  ) {
    this.voice = new Voice(parts.scribe, parts.masker, parts.newId);
  }

  get isQuiet(): boolean {
    return this.#calls.size === 0;
  }

  congestion(): Promise<void> | undefined {
    if (this.parts.scribe.needsFact) this.#noteProgress();
    return this.parts.scribe.congestion();
  }

  emit(event: EngineEvent): void {
    switch (event.type) {
      case 'text':
      case 'thinking':
        if (!this.aside) this.voice.say(event.type, event.text);
        else if (event.type === 'text') this.aside.push(event.text);
        break;
      case 'message_end':
        this.voice.commit('completed');
        break;
      case 'retry':
        this.#retry(event);
        break;
      case 'tool_call':
        this.#declare(event.call);
        break;
      case 'tool_progress':
        this.#progress(event.id, event.text);
        break;
      case 'tool_result':
        this.#finish(event);
        break;
      case 'usage':
        this.parts.meter.count(this.seat.gained(event));
        this.#noteProgress();
        break;
      case 'context':
        this.#context = {used: event.used, size: event.size};
        this.#noteProgress();
        break;
      case 'plan': {
        const entries = this.parts.masker.json(event.entries);
        this.parts.scribe.note(step => step.fact('plan_changed', {content: step.json(entries)}));
      }
    }
  }

  async approve(call: ToolCall, barred?: string): Promise<boolean> {
    const known = this.#calls.get(call.id);
    const announced = known?.isAsked === false ? known.toolCallIds.at(-1) : undefined;
    const {
      toolCallId,
      arguments: input,
      details,
    } = announced ? toDeclared(call, announced, this.parts.masker) : this.#declare(call);
    const tracked = this.#calls.get(call.id);
    if (tracked) tracked.isAsked = true;
    const isAllowed = await this.parts.desk.request(call, {toolCallId, call: {arguments: input, details}, barred});
    // Some engines never report the end of a call that was denied. They must hear the answer before any interrupt.
    if (!isAllowed && tracked?.toolCallIds.length === 1) setImmediate(() => this.#forget(call.id, tracked));
    return isAllowed;
  }

  #declare(call: ToolCall): DeclaredCall {
    const {scribe, meter, masker, newId} = this.parts;
    const declared = toDeclared(call, newId(), masker);
    const earlier = this.#calls.get(call.id)?.toolCallIds ?? [];
    this.#calls.set(call.id, {toolCallIds: [...earlier, declared.toolCallId], isAsked: false, updates: 0});
    const speech = this.voice.take();
    scribe.note(step => declareCall(step, speech, declared));
    meter.countCall();
    return declared;
  }

  #progress(id: string, output: string): void {
    const tracked = this.#calls.get(id);
    const toolCallId = tracked?.toolCallIds.at(-1);
    if (!tracked || !toolCallId) return;
    const newest = this.parts.masker
      .stream()(output, false)
      .slice(-maxNoteBytes / 4);
    const message = headOf(newest.toWellFormed(), maxNoteBytes);
    if (!message) return;
    const payload = {toolCallId, message, completedUnits: ++tracked.updates};
    this.parts.scribe.announce({type: 'tool_execution_progress', payload});
  }

  #finish(event: Extract<EngineEvent, {type: 'tool_result'}>): void {
    const tracked = this.#calls.get(event.id);
    if (!tracked) return;
    const result = toResult(event, this.parts.masker);
    this.voice.commit('tool_use');
    this.parts.scribe.note(step => {
      for (const toolCallId of tracked.toolCallIds) {
        if (step.run.pending?.toolCallId === toolCallId) settle(step, denial('the engine withdrew its request'));
        finishCall(step, toolCallId, result);
      }
    });
    this.#forget(event.id, tracked);
  }

  #forget(id: string, tracked: Tracked): void {
    if (this.#calls.get(id) === tracked) this.#calls.delete(id);
    if (this.isQuiet) this.parts.onQuiet();
  }

  #retry(event: Extract<EngineEvent, {type: 'retry'}>): void {
    this.aside &&= [];
    const attempt = Math.max(1, event.attempt);
    const payload = {messageId: this.voice.retract(), attempt, maxRetries: Math.max(attempt, event.maxRetries)};
    this.parts.scribe.announce({
      type: 'model_retry_scheduled',
      payload: {...payload, delayMs: Math.round(event.delayMs)},
    });
  }

  /** Reports that come while one waits to be written share its fact. */
  #noteProgress(): void {
    if (this.#isProgressDue) return;
    this.#isProgressDue = true;
    const {scribe, meter} = this.parts;
    scribe.note(step => {
      this.#isProgressDue = false;
      step.fact('run_progressed', {spent: meter.spent, context: this.#context});
      keepContext(step, this.seat.native());
    });
  }
}
