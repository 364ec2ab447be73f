import {efforts, type ModelInfo} from '../../contract/settings.js';
import type {EngineSettings} from '../engine.js';
import {findModel, nearestEffort, toEfforts, toModelRef, unknownModel} from '../models.js';
import type {Peer} from '../peer.js';
import {fields, objects, text, texts} from '../read.js';

interface Model {
  name: string;
  levels: string[];
}

/** For a model outside Codex's catalogue, where only the provider knows which of them it takes. */
const anyLevel = efforts.map(effort => (effort === 'off' ? 'none' : effort));

/** Codex's catalogue, and the model of the user's config, which need not be in it. */
export class Catalogue {
  private constructor(
    private readonly models: Map<string, Model>,
    private readonly provider: string,
    private readonly defaults: {model: string; effort: string | undefined},
  ) {}

  static async read(peer: Peer, cwd: string): Promise<Catalogue> {
    const [{data}, {config}] = await Promise.all([
      peer.request('model/list', {limit: 1000}),
      peer.request('config/read', {cwd}),
    ]);
    const models = new Map<string, Model>();
    for (const {model, displayName, supportedReasoningEfforts} of objects(data)) {
      const levels = texts(objects(supportedReasoningEfforts).map(level => level.reasoningEffort));
      if (typeof model === 'string') models.set(model, {name: text(displayName) ?? model, levels});
    }
    const {model: configured, model_provider, model_reasoning_effort} = fields(config);
    const model = text(configured) ?? text(objects(data).find(({isDefault}) => isDefault)?.model) ?? '';
    if (!models.has(model)) models.set(model, {name: model, levels: anyLevel});
    return new Catalogue(models, text(model_provider) ?? 'openai', {model, effort: text(model_reasoning_effort)});
  }

  list(): ModelInfo[] {
    return [...this.models].map(([id, {name, levels}]) => ({
      model: toModelRef(id, this.provider),
      name,
      efforts: toEfforts(levels),
      default: id === this.defaults.model,
    }));
  }

  /** Codex checks neither value, so a mistyped model would fail only at the provider. */
  choose({model: wanted, reasoningEffort}: EngineSettings): {model: string; effort: string | undefined} {
    const ids = [...this.models.keys()];
    let model = this.defaults.model;
    if (wanted) {
      const listed = findModel(ids, wanted);
      // The catalogue is OpenAI's, and says nothing of what another provider offers.
      if (!listed && this.provider === 'openai') throw unknownModel(ids, wanted);
      model = listed ?? wanted.modelId;
    }
    const levels = this.models.get(model)?.levels ?? anyLevel;
    return {model, effort: reasoningEffort ? nearestEffort(levels, reasoningEffort) : this.defaults.effort};
  }

  modelId(model: string): string {
    return toModelRef(model, this.provider).modelId;
  }
}
