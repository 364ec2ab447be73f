import {adjustEffort, type Effort, efforts, type ModelRef} from '../contract/settings.js';
import {EngineFailure} from './engine.js';
import {oneOf} from './read.js';

const maxIdLength = 128;
const listedInRefusal = 20;

/** Lower case, starting with a letter, in the characters that the contract allows. */
function toId(name: string, forbidden: RegExp): string {
  const id = name.toLowerCase().replace(forbidden, '-');
  return (/^[a-z]/.test(id) ? id : `m${id}`).slice(0, maxIdLength);
}

/** `acme/Large` is `{providerId: 'acme', modelId: 'large'}`. An id with no provider gets the one given. */
export function toModelRef(id: string, provider: string): ModelRef {
  const slash = id.indexOf('/');
  return {
    providerId: toId(slash > 0 ? id.slice(0, slash) : provider, /[^a-z0-9_./-]/g),
    modelId: toId(slash > 0 ? id.slice(slash + 1) : id, /[^a-z0-9_./:-]/g),
  };
}

export const sameModel = (a: ModelRef | undefined, b: ModelRef | undefined): boolean =>
  a?.providerId === b?.providerId && a?.modelId === b?.modelId;

/** The engine's own id for a model. An id that names no provider matches under any. */
export function findModel(ids: string[], wanted: ModelRef): string | undefined {
  return ids.find(id => sameModel(toModelRef(id, wanted.providerId), wanted));
}

export function unknownModel(ids: string[], {providerId, modelId}: ModelRef): EngineFailure {
  const offered = ids.slice(0, listedInRefusal).join(', ') || 'no choice of model';
  return new EngineFailure('other', `The engine has no model ${providerId}/${modelId}. It offers ${offered}.`);
}

/** The effort that an engine's name for a level stands for. */
export function toEffort(level: string): Effort | undefined {
  const name = level.toLowerCase();
  return name === 'none' ? 'off' : oneOf(efforts, name);
}

/** The efforts among an engine's levels, ascending. */
export const toEfforts = (levels: string[]): Effort[] =>
  efforts.filter(effort => levels.some(level => toEffort(level) === effort));

/** The engine's own name for the level that the contract adjusts an effort to. */
export function nearestEffort(levels: string[], wanted: Effort): string | undefined {
  const nearest = adjustEffort(toEfforts(levels), wanted);
  return nearest && levels.find(level => toEffort(level) === nearest);
}
