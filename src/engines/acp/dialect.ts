import type {Effort} from '../../contract/settings.js';
import type {Invocation} from '../channel.js';
import type {Abilities} from '../engine.js';

/** Where one ACP engine differs from what the protocol and its own handshake say. */
export interface Dialect extends Invocation {
  /** Overrides what the handshake suggests. */
  abilities?: Partial<Abilities>;
  /** The provider of models whose ids name none. By default it is the engine's name. */
  provider?: string;
  /** A second `session/prompt` joins the running turn. */
  steersByPrompt?: boolean;
  /** It has no slash commands, so no prompt needs escaping. */
  literal?: boolean;
  /** The efforts of an engine that takes one only as it starts. */
  startupEfforts?: Effort[];
  /** It takes a model that it does not list. */
  anyModel?: boolean;
  /** Undoes what was prepared for the process, once that is gone. */
  cleanUp?(): Promise<void>;
}
