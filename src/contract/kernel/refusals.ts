import {Refusal} from '../errors.js';

export const invalid = (message: string, detail?: Record<string, unknown>): Refusal =>
  new Refusal('validation', message, detail);

/** A client's text inside a message: short, and with its control characters escaped. */
export const quoted = (text: string): string => JSON.stringify(text.slice(0, 200));
