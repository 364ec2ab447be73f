import type {Block} from '../../contract/agent/content.js';
import {EngineFailure, type Part, type TurnEnd} from '../../engines/engine.js';
import type {Ledger} from '../../ledger/ledger.js';
import {recordCompaction} from '../../session/branches.js';
import {type Delivery, deliver, dropLapsed, steersOf} from '../../session/queue.js';
import {closeTurn, keepContext} from '../../session/runs.js';
import {textBlocks} from '../../session/text.js';
import {readBlocks} from '../../session/views/content.js';
import type {Seat} from '../engines/seat.js';
import {readSeed} from '../history.js';
import type {Terms} from '../terms.js';
import {Observer, type ObserverParts} from './observer.js';

export interface TurnParts extends Omit<ObserverParts, 'onQuiet' | 'masker'> {
  ledger: Ledger;
  terms: Terms;
  /** Aborted once the run is to stop. */
  stopping: AbortSignal;
}

const text = (value: string): Part => ({type: 'text', text: value});

function toParts(block: Block): Part[] {
  if (block.type === 'text') return [text(block.text)];
  if (block.type !== 'image' || block.source.type !== 'inline_base64') return [];
  return [{type: 'image', mimeType: block.mimeType, data: block.source.data}];
}

function summaryRequest(instruction?: string): string {
  const request =
    'Write a summary of this conversation for someone who will carry on the work with nothing else to go by: the ' +
    'goal, the decisions, the state of the files and what remains. Use no tools, and answer with the summary alone.';
  return instruction === undefined ? request : `${request}\n\n${instruction}`;
}

/** One prompt or compaction, from sending it to the engine until nothing of it is left open. */
export class Turn {
  /** Steers that were committed, but reached the engine too late. */
  carried: Delivery | undefined;
  readonly #observer: Observer;
  #takesSteers = false;
  #steering: Promise<void> | undefined;

  constructor(
    private readonly seat: Seat,
    private readonly parts: TurnParts,
  ) {
    this.#observer = new Observer(seat, {...parts, masker: parts.terms.masker, onQuiet: () => this.steer()});
  }

  async prompt({contents, firstRecord}: Delivery): Promise<void> {
    const {seat} = this;
    const {scribe, terms} = this.parts;
    seat.unheardFrom ??= firstRecord;
    const {engine, unheardFrom, told} = seat;
    const parts = await this.#withPreamble(await this.#read(contents), firstRecord);
    const end = await this.#play(async () => {
      const ended = engine.prompt(parts);
      Object.assign(seat, {unheardFrom: undefined, told: terms.settings.instructions});
      const native = seat.native();
      scribe.note(step => keepContext(step, native));
      // Without a model, a steer is one more command, and must not cancel the one before it.
      this.#takesSteers = terms.traits.remembers;
      this.steer();
      const status = await ended.then(
        ({status}) => status,
        () => 'failed',
      );
      if (status !== 'completed' && engine.abilities.forgetsInterrupted) Object.assign(seat, {unheardFrom, told});
      return ended;
    });
    if (end?.status === 'completed') this.parts.meter.checkCostIsKnown();
  }

  /** Resolves with whether the engine's session still holds the context. If not, the next starts from the summary. */
  async compact(instruction?: string): Promise<boolean> {
    const {seat} = this;
    const {scribe, desk, terms} = this.parts;
    let isNative = true;
    this.#observer.aside = [];
    desk.barred = 'no tool runs during a compaction';
    const end = await this.#play(async () => {
      const own = await this.#compactNatively(instruction);
      if (own && !own.declined) return own;
      isNative = false;
      const request = await this.#withPreamble([text(summaryRequest(instruction))], scribe.session.records);
      return this.parts.stopping.aborted ? {status: 'interrupted'} : seat.engine.prompt(request);
    });
    desk.barred = undefined;
    if (end?.status !== 'completed') return isNative;
    const summary = textBlocks(terms.masker.text(end.summary ?? this.#observer.aside.join('')).trim());
    if (!isNative && summary.length === 0) {
      throw new EngineFailure('other', 'The engine wrote no summary, so the context was left as it was.');
    }
    seat.told = undefined;
    const native = isNative ? seat.native() : undefined;
    await scribe.write(step => recordCompaction(step, summary, native));
    return isNative;
  }

  async #compactNatively(instruction?: string): Promise<TurnEnd | undefined> {
    const {engine, unheardFrom} = this.seat;
    if (unheardFrom !== undefined || !(await engine.canCompact(instruction))) return undefined;
    return this.parts.stopping.aborted ? {status: 'interrupted'} : engine.compact(instruction);
  }

  /** Acts on the steers that wait: natively, else by interrupting once no call is open. Safe to repeat. */
  steer(): void {
    const {engine} = this.seat;
    if (!this.#takesSteers || this.#steering || steersOf(this.parts.scribe.session).length === 0) return;
    if (engine.steer) {
      // A failure to write is reported by the scribe, and the engine's own by the turn.
      this.#steering = this.#steerNatively()
        .catch(() => {})
        .then(() => {
          this.#steering = undefined;
          this.steer();
        });
    } else if (this.#observer.isQuiet) {
      this.#takesSteers = false;
      engine.interrupt();
    }
  }

  async #steerNatively(): Promise<void> {
    this.#observer.voice.commit('pause_turn');
    const delivery = await this.parts.scribe.write(step => {
      dropLapsed(step);
      return deliver(step, step.run.stop ? [] : steersOf(step.session));
    });
    if (delivery.contents.length === 0) {
      this.#takesSteers &&= !this.parts.stopping.aborted;
      return;
    }
    this.carried = delivery;
    try {
      const parts = await this.#read(delivery.contents);
      if (this.#takesSteers && (await this.seat.engine.steer?.(parts))) this.carried = undefined;
    } finally {
      if (this.carried) this.#takesSteers = false;
    }
  }

  async #read(contents: string[]): Promise<Part[]> {
    const {ledger, terms} = this.parts;
    const messages = await Promise.all(contents.map(address => ledger.text(address)));
    const parts = messages.flatMap(json => readBlocks(json).content.flatMap(toParts));
    if (!this.seat.engine.abilities.images && parts.some(part => part.type === 'image')) {
      throw new EngineFailure('other', `Engine ${terms.spec.id} takes no images. Send the message without them.`);
    }
    return parts;
  }

  /** Puts ahead of a prompt what the engine could not be given in any other way. */
  async #withPreamble(parts: Part[], firstRecord: number): Promise<Part[]> {
    const {seat} = this;
    const {ledger, scribe, terms} = this.parts;
    const {instructions} = terms.settings;
    const preamble: Part[] = [];
    if (instructions && !seat.engine.abilities.instructions && seat.told !== instructions) {
      preamble.push(text(`<instructions>\n${instructions}\n</instructions>\n\n`));
    }
    if (terms.traits.remembers && seat.unheardFrom !== undefined && seat.unheardFrom < firstRecord) {
      const seed = await readSeed(ledger, scribe.session, seat.unheardFrom, firstRecord);
      if (seed) await scribe.write(step => step.fact('context_seeded', {}));
      if (seed) preamble.push(text(seed));
    }
    return [...preamble, ...parts];
  }

  /** Undefined if the run was stopped before the engine was asked. */
  async #play(begin: () => Promise<TurnEnd>): Promise<TurnEnd | undefined> {
    if (this.parts.stopping.aborted) return undefined;
    let end: TurnEnd | undefined;
    this.seat.listener = this.#observer;
    try {
      end = await begin();
      return end;
    } finally {
      this.#takesSteers = false;
      this.seat.listener = undefined;
      await this.#close(end);
    }
  }

  async #close(end: TurnEnd | undefined): Promise<void> {
    const {scribe, desk} = this.parts;
    const isWhole = end?.status === 'completed';
    const stopReason = isWhole ? (end.truncated ? 'length' : 'completed') : end ? 'cancelled' : 'error';
    this.#observer.voice.commit(stopReason);
    await this.#steering;
    this.seat.unheardFrom ??= this.carried?.firstRecord;
    const reason = isWhole ? 'the turn ended' : 'the turn was cut short';
    await desk.clear(reason);
    const isPrompt = !this.#observer.aside;
    const native = this.seat.native(isPrompt && isWhole && !this.carried ? end.anchor : undefined);
    await scribe.write(step => {
      closeTurn(step, reason);
      keepContext(step, native, isPrompt && isWhole);
    });
  }
}
