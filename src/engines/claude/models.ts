import type {ModelInfo} from '../../contract/settings.js';
import type {EngineSettings} from '../engine.js';
import {findModel, nearestEffort, toEfforts, toModelRef} from '../models.js';
import {objects, text, texts} from '../read.js';

const everyLevel = ['low', 'medium', 'high', 'xhigh', 'max'];

/** The models that Claude Code names in its handshake, each by its alias and by its full name. */
export class Catalogue {
  readonly #models = new Map<string, {name: string; levels: string[]}>();

  constructor(listed: unknown = []) {
    for (const {value, resolvedModel, displayName, supportedEffortLevels} of objects(listed)) {
      const levels = texts(supportedEffortLevels);
      if (typeof value === 'string') this.#models.set(value, {name: text(displayName) ?? value, levels});
      if (typeof resolvedModel === 'string') this.#models.set(resolvedModel, {name: resolvedModel, levels});
    }
  }

  list(): ModelInfo[] {
    return [...this.#models].map(([id, {name, levels}]) => ({
      model: toModelRef(id, 'anthropic'),
      name,
      efforts: toEfforts(levels),
      default: id === 'default',
    }));
  }

  /** Null is the user's own default. A name that is not listed is left for Claude Code to check with the provider. */
  choose({model: wanted, reasoningEffort}: EngineSettings): {model: string | null; effortLevel: string | null} {
    const model = wanted ? (findModel([...this.#models.keys()], wanted) ?? wanted.modelId) : null;
    const levels = this.#models.get(model ?? 'default')?.levels ?? everyLevel;
    return {model, effortLevel: (reasoningEffort && nearestEffort(levels, reasoningEffort)) ?? null};
  }
}
