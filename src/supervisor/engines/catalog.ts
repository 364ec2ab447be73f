import {LRUCache} from 'lru-cache';
import pLimit from 'p-limit';
import {messageOf, Refusal} from '../../contract/errors.js';
import type {ModelInfo} from '../../contract/settings.js';
import type {EngineHost, EngineSpec, Environment} from '../../engines/engine.js';
import type {Caller} from '../caller.js';
import {environmentOf} from '../profiles.js';
import {Masker} from '../secrets.js';
import type {Services} from '../services.js';
import type {Pool} from './pool.js';
import {launchKey} from './seat.js';

const keptMs = 10 * 60 * 1000;
/** Probes do not wait under the cap on engines: every place there could be held by a run that waits for this client. */
const maxProbes = 4;

const deaf: EngineHost = {emit() {}, approve: async () => false, congestion: () => undefined, diagnose() {}};

interface Probe {
  spec: EngineSpec;
  cwd: string;
  env: Environment;
}

/** The models that each engine offers. It asks a running process if there is one, and else starts one to ask. */
export class Catalog {
  readonly #known = new LRUCache<string, Promise<ModelInfo[]>>({max: 64, ttl: keptMs});
  readonly #probes = pLimit(maxProbes);

  constructor(
    private readonly services: Services,
    private readonly pool: Pool,
    private readonly stopping: AbortSignal,
  ) {}

  async models(caller: Caller, spec: EngineSpec, cwd: string): Promise<ModelInfo[]> {
    const probe = {spec, cwd, env: environmentOf(caller, spec)};
    const key = launchKey(probe);
    let models = this.#known.get(key);
    if (!models) {
      const ask = (): Promise<ModelInfo[]> => this.#probes(() => this.#ask(probe));
      models = this.pool.find(key)?.engine.models().catch(ask) ?? ask();
      this.#known.set(key, models);
    }
    try {
      return await models;
    } catch (error) {
      this.#known.delete(key);
      throw new Refusal('engine_unavailable', new Masker(probe.env).text(messageOf(error)));
    }
  }

  async #ask(probe: Probe): Promise<ModelInfo[]> {
    const engine = await this.services.engines.start({...probe, settings: {}, host: deaf, signal: this.stopping});
    try {
      return await engine.models();
    } finally {
      // Nobody need wait for its exit: the reaper sees to it even if the daemon goes first.
      void engine.stop();
    }
  }
}
