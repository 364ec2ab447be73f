// Checks a model and an effort against what an engine offers.
import {Refusal} from '../../contract/errors.js';
import {adjustEffort, type Effort, type ModelInfo, type ModelRef} from '../../contract/settings.js';
import {sameModel} from '../../engines/models.js';

const listed = 20;

const nameOf = ({providerId, modelId}: ModelRef): string => `${providerId}/${modelId}`;

export function requireModel(models: ModelInfo[], wanted: ModelRef): void {
  if (models.some(({model}) => sameModel(model, wanted))) return;
  const offered = models.slice(0, listed).map(({model}) => nameOf(model));
  const choice = offered.length > 0 ? `it offers ${offered.join(', ')}` : 'it offers no choice of model';
  throw new Refusal('unknown_model', `the engine has no model ${nameOf(wanted)}; ${choice}`);
}

/** `off` for a model that does not reason. With no model given, the engine's default decides. */
export function effortFor(models: ModelInfo[], model: ModelRef | undefined, wanted: Effort): Effort {
  const chosen = models.find(info => (model ? sameModel(info.model, model) : info.default)) ?? models[0];
  return adjustEffort(chosen?.efforts ?? [], wanted) ?? 'off';
}
