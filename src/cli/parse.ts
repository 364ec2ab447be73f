import {InvalidArgumentError} from 'commander';
import {messageOf} from '../contract/errors.js';

/** A timer set for longer would fire at once. */
const longestSeconds = 2_147_483;

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, at least 1.');
  return Number(text);
}

export function parseSeconds(text: string): number {
  const seconds = Number(text);
  if (seconds > 0 && seconds <= longestSeconds) return seconds;
  throw new InvalidArgumentError(`It must be a number of seconds, above 0 and at most ${longestSeconds}.`);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It is not JSON: ${messageOf(error)}`);
  }
}
