import type {Effort, ModelInfo, ModelRef} from '../../contract/settings.js';
import {EngineFailure, type EngineSettings} from '../engine.js';
import {findModel, nearestEffort, toEfforts, toModelRef, unknownModel} from '../models.js';
import {type Fields, fields, objects, text} from '../read.js';
import type {Dialect} from './dialect.js';

/** A choice that the engine offers. It has no `configId` when it comes from the older `models` list. */
interface Selector {
  configId?: string;
  current?: string;
  /** The names of the choices, by value. */
  choices: Map<string, string>;
}

type SessionRequest = (method: string, params: object) => Promise<Fields>;

function choicesOf(entries: Fields[], key: string): Selector['choices'] {
  const choices = new Map<string, string>();
  for (const entry of entries) {
    const value = text(entry[key]);
    if (value) choices.set(value, text(entry.name) ?? value);
  }
  return choices;
}

function selectorOf(configOptions: unknown, category: string): Selector | undefined {
  const option = objects(configOptions).find(candidate => (candidate.category ?? candidate.id) === category);
  if (!option) return undefined;
  const ungrouped = objects(option.options).flatMap(entry => (entry.options ? objects(entry.options) : [entry]));
  return {configId: text(option.id), current: text(option.currentValue), choices: choicesOf(ungrouped, 'value')};
}

const valuesOf = (selector: Selector | undefined): string[] => [...(selector?.choices.keys() ?? [])];

/** A session's model and effort: what the engine offers, and how to choose. */
export class Options {
  #model: Selector | undefined;
  #effort: Selector | undefined;
  /** What the engine chose by itself, to go back to when a setting is withdrawn. */
  #defaults: {model?: string; effort?: string} = {};
  #applied: EngineSettings = {};

  constructor(
    private readonly request: SessionRequest,
    private readonly dialect: Dialect,
    private readonly provider: string,
  ) {}

  get modelId(): string | undefined {
    const current = this.#model?.current;
    return current && toModelRef(current, this.provider).modelId;
  }

  /** Reads any reply or update that may restate the options. */
  absorb({configOptions, models}: Fields): void {
    const {availableModels, currentModelId} = fields(models);
    if (availableModels) {
      this.#model = {current: text(currentModelId), choices: choicesOf(objects(availableModels), 'modelId')};
    }
    if (Array.isArray(configOptions)) {
      this.#model = selectorOf(configOptions, 'model') ?? this.#model;
      this.#effort = selectorOf(configOptions, 'thought_level');
    }
    // Efforts are listed by model, so an engine that offers only efforts needs a model to hold them.
    if (this.#effort) this.#model ??= {current: 'default', choices: new Map([['default', 'Default']])};
    this.#defaults.model ??= this.#model?.current;
    this.#defaults.effort ??= this.#effort?.current;
  }

  /** ACP tells the efforts of the current model only, so they are given for every model. */
  list(): ModelInfo[] {
    const efforts = this.dialect.startupEfforts ?? toEfforts(valuesOf(this.#effort));
    return [...(this.#model?.choices ?? [])].map(([id, name]) => ({
      model: toModelRef(id, this.provider),
      name,
      efforts,
      default: id === this.#defaults.model,
    }));
  }

  /** The model goes first, because it decides which efforts there are. */
  async apply(settings: EngineSettings): Promise<void> {
    const {model, reasoningEffort} = settings;
    if (model || this.#applied.model) await this.#select(this.#model, this.#modelValue(model));
    if (reasoningEffort || this.#applied.reasoningEffort) {
      await this.#select(this.#effort, this.#effortValue(reasoningEffort));
    }
    this.#applied = settings;
  }

  #modelValue(model: ModelRef | undefined): string | undefined {
    if (!model) return this.#defaults.model;
    const offered = valuesOf(this.#model);
    const value = findModel(offered, model) ?? (this.dialect.anyModel ? model.modelId : undefined);
    if (value === undefined) throw unknownModel(offered, model);
    return value;
  }

  #effortValue(effort: Effort | undefined): string | undefined {
    const levels = valuesOf(this.#effort);
    if (!effort) return levels.find(level => level === this.#defaults.effort);
    // Among an engine's models, one that does not reason is no cause to fail; an engine with no options at all is.
    if (this.#model || effort === 'off') return nearestEffort(levels, effort);
    throw new EngineFailure('other', 'The engine offers no choice of reasoning effort. Remove reasoningEffort.');
  }

  async #select(selector: Selector | undefined, value: string | undefined): Promise<void> {
    if (!selector || value === undefined || value === selector.current) return;
    const {configId} = selector;
    const reply = await (configId === undefined
      ? this.request('session/set_model', {modelId: value})
      : this.request('session/set_config_option', {configId, value}));
    selector.current = value;
    this.absorb(reply);
  }
}
