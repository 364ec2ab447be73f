import {messageOf} from '../contract/errors.js';

/** `console` swallows the error of a closed stderr, which would otherwise end the daemon. */
export const log = (line: string): void => console.error('roundhouse: %s', line);

export function exitWithError(error: unknown): never {
  log(messageOf(error));
  process.exit(1);
}
