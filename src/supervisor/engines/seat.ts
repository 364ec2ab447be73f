import {existsSync} from 'node:fs';
import type {Usage} from '../../contract/settings.js';
import {
  type Engine,
  type EngineEvent,
  EngineFailure,
  type EngineHost,
  type EngineSettings,
  type Engines,
} from '../../engines/engine.js';
import type {Native} from '../../session/rows.js';
import {usageSince} from '../../session/spend.js';
import type {Terms} from '../terms.js';

export type Listener = Omit<EngineHost, 'diagnose'>;

export interface Report {
  usage?: Usage;
  dollars?: number;
  modelId?: string;
}

/** Two runs can share a process only if this is the same for both. */
export const launchKey = ({spec, cwd, env}: Pick<Terms, 'spec' | 'cwd' | 'env'>): string =>
  JSON.stringify([spec, cwd, env]);

/** One engine process, and what it has been told, across the runs that use it. */
export class Seat {
  /** The run that has it now. Between runs an engine is not heard, and is allowed nothing. */
  listener: Listener | undefined;
  /** It has not heard the messages from this record on. */
  unheardFrom: number | undefined;
  /** The instructions that were put ahead of a prompt. */
  told: string | undefined;
  readonly #meters = new Map<string, Report>();
  #dollars: number | undefined;
  #settings: string;

  private constructor(
    readonly engine: Engine,
    readonly key: string,
    private readonly engineId: string,
    settings: EngineSettings,
    from: Native | undefined,
  ) {
    this.#settings = JSON.stringify(settings);
    this.unheardFrom = engine.resumed ? from?.unheardFrom : 0;
    this.#dollars = engine.resumed ? from?.dollars : undefined;
  }

  static async open(
    engines: Engines,
    terms: Terms,
    {native, signal, log}: {native?: Native; signal: AbortSignal; log(line: string): void},
  ): Promise<Seat> {
    const {spec, cwd, env, settings, masker} = terms;
    if (!existsSync(cwd)) throw new EngineFailure('other', `The session's directory, ${cwd}, no longer exists.`);
    const from = native?.engine === spec.id ? native : undefined;
    let seat: Seat | undefined;
    const host: EngineHost = {
      emit: event => seat?.listener?.emit(event),
      approve: async (call, barred) => seat?.listener?.approve(call, barred) ?? false,
      congestion: () => seat?.listener?.congestion(),
      diagnose: text => log(`${spec.id}: ${JSON.stringify(masker.text(text))}`),
    };
    const engine = await engines.start({spec, cwd, env, settings, from, host, signal});
    seat = new Seat(engine, launchKey(terms), spec.id, settings, from);
    return seat;
  }

  /** False means that it takes a new process, which also reports a setting that cannot be applied. */
  async configure(settings: EngineSettings): Promise<boolean> {
    const wanted = JSON.stringify(settings);
    if (wanted !== this.#settings && !(await this.engine.configure(settings).catch(() => false))) return false;
    this.#settings = wanted;
    return true;
  }

  /** What a meter has gained since its last report, so that a repeated total is counted once. */
  gained({meter, usage, dollars, modelId}: Extract<EngineEvent, {type: 'usage'}>): Report {
    const last = this.#meters.get(meter);
    this.#meters.set(meter, {usage: usage ?? last?.usage, dollars: dollars ?? last?.dollars});
    const more = dollars === undefined ? undefined : Math.max(0, dollars - (last?.dollars ?? 0));
    if (more) this.#dollars = (this.#dollars ?? 0) + more;
    return {usage: usage && usageSince(last?.usage, usage), dollars: more, modelId};
  }

  native(forkAt?: string): Native {
    const {engineId: engine, unheardFrom} = this;
    return {engine, session: this.engine.session, forkAt, dollars: this.#dollars, unheardFrom};
  }
}
