import type {Config} from '../contract/config.js';
import type {Actor} from '../contract/log.js';
import type {Environment} from '../engines/engine.js';

/** One connection, as the runs that it starts see it. */
export interface Caller {
  readonly cwd: string;
  readonly env: Environment;
  readonly config: Config;
  actor: Actor;
  project: string;
  /** False when nobody is there to answer, so that approvals are denied at once. */
  attended: boolean;
}
