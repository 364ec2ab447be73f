import {type Effort, efforts, type ModelInfo} from '../../contract/settings.js';
import {EngineFailure, type EngineSettings} from '../engine.js';
import {findModel, nearestEffort, toModelRef, unknownModel} from '../models.js';
import {count, type Fields, fields, objects, text} from '../read.js';

export interface Choice {
  /** The fields of `set_model`. */
  model: {provider: unknown; modelId: unknown};
  level: string | undefined;
  modelId: string;
  contextWindow: number | undefined;
  images: boolean;
}

const idOf = ({provider, id}: Fields): string => `${text(provider)}/${text(id)}`;

/** A model has the two highest levels only if its map names them, and any other unless the map has null for it. */
function levelsOf({reasoning, thinkingLevelMap}: Fields): Effort[] {
  const map = fields(thinkingLevelMap);
  if (!reasoning) return ['off'];
  return efforts.filter(level => (level === 'xhigh' || level === 'max' ? Boolean(map[level]) : map[level] !== null));
}

/** The models that pi has credentials for. */
export class Catalogue {
  readonly #models: Map<string, Fields>;

  /** `fresh` is the state of a new session, which shows the user's defaults. */
  constructor(
    available: unknown,
    private readonly fresh: Fields,
  ) {
    this.#models = new Map(objects(available).map(model => [idOf(model), model]));
    if (this.#models.size > 0) return;
    throw new EngineFailure(
      'auth_required',
      'pi has credentials for no model. Run "pi" and use /login, or set an API key.',
    );
  }

  list(): ModelInfo[] {
    return [...this.#models].map(([id, model]) => ({
      model: toModelRef(id, 'pi'),
      name: text(model.name) ?? id,
      efforts: levelsOf(model),
      default: id === idOf(fields(this.fresh.model)),
    }));
  }

  choose({model: wanted, reasoningEffort}: EngineSettings): Choice {
    const ids = [...this.#models.keys()];
    const listed = wanted && this.#models.get(findModel(ids, wanted) ?? '');
    if (wanted && !listed) throw unknownModel(ids, wanted);
    const model = listed ?? fields(this.fresh.model);
    return {
      model: {provider: model.provider, modelId: model.id},
      level: reasoningEffort ? nearestEffort(levelsOf(model), reasoningEffort) : text(this.fresh.thinkingLevel),
      modelId: toModelRef(idOf(model), 'pi').modelId,
      contextWindow: count(model.contextWindow),
      images: Array.isArray(model.input) && model.input.includes('image'),
    };
  }
}
