import type {SessionConfigOption, SessionConfigSelectOption} from '@agentclientprotocol/sdk';
import type {Client, ModelInfo, ModelRef, SessionState} from '../client/index.js';
import {Refusal} from '../contract/errors.js';
import {decode} from '../contract/schema.js';
import {Effort} from '../contract/settings.js';

/** ACP needs a current value even while the choice is left to the engine. */
const unset = 'default';

const spell = ({providerId, modelId}: ModelRef): string => `${providerId}/${modelId}`;
const plain = (value: string): SessionConfigSelectOption => ({value, name: value});

function select(
  heading: Pick<SessionConfigOption, 'id' | 'name' | 'category'>,
  choices: SessionConfigSelectOption[],
  currentValue = unset,
): SessionConfigOption[] {
  if (choices.length === 0) return [];
  const options = choices.some(({value}) => value === currentValue) ? choices : [plain(currentValue), ...choices];
  return [{...heading, type: 'select', currentValue, options}];
}

function describe(state: SessionState, models: ModelInfo[], profiles: string[]): SessionConfigOption[] {
  const model = state.model ?? models.find(each => each.default)?.model;
  const current = model && spell(model);
  const efforts = models.find(each => spell(each.model) === current)?.efforts ?? [];
  const names = models.map(each => ({value: spell(each.model), name: each.name}));
  return [
    ...select({id: 'profile', name: 'Profile'}, profiles.map(plain), state.profileId),
    ...select({id: 'model', name: 'Model', category: 'model'}, names, current),
    ...select({id: 'effort', name: 'Effort', category: 'thought_level'}, efforts.map(plain), state.reasoningEffort),
  ];
}

/** An editor's pickers: the model, the effort and, unless one was named at the start, the profile. */
export class Options {
  #profiles: Promise<string[]> | undefined;

  constructor(
    private readonly client: Client,
    private readonly offersProfiles: boolean,
  ) {}

  async list(sessionId: string): Promise<SessionConfigOption[]> {
    this.#profiles ??= this.#installedProfiles();
    const state = this.client.call('agent/state', {sessionId});
    return describe(...(await Promise.all([state, this.#models(sessionId), this.#profiles])));
  }

  async set(sessionId: string, id: string, value: string): Promise<void> {
    if (id === 'profile') await this.client.call('agent/set_profile', {sessionId, profileId: value});
    else if (id !== 'model' && id !== 'effort') {
      throw new Refusal('validation', `configId must be profile, model or effort, not ${id}.`);
    } else if (value === unset) return;
    else if (id === 'model') await this.#setModel(sessionId, value);
    else await this.client.call('agent/set_reasoning_effort', {sessionId, reasoningEffort: decode(Effort, value)});
  }

  /** Both halves of a model's name may hold a slash, so it is looked up rather than split. */
  async #setModel(sessionId: string, value: string): Promise<void> {
    const {models} = await this.client.call('agent/models', {sessionId});
    const model = models.find(each => spell(each.model) === value)?.model;
    if (!model) throw new Refusal('unknown_model', `The engine does not offer ${value}.`);
    await this.client.call('agent/set_model', {sessionId, model});
  }

  /** A missing or logged-out engine offers none. The session still opens, and its first prompt names the cause. */
  #models(sessionId: string): Promise<ModelInfo[]> {
    return this.client.call('agent/models', {sessionId}).then(
      ({models}) => models,
      () => [],
    );
  }

  async #installedProfiles(): Promise<string[]> {
    if (!this.offersProfiles) return [];
    const {engines, profiles} = await this.client.call('engine/list', {versions: false});
    return profiles.filter(({engine}) => engines.some(each => each.id === engine && each.available)).map(({id}) => id);
  }
}
