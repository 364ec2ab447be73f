import type {Effort} from '../../contract/settings.js';
import type {TemporaryFolder} from '../../process/watch.js';
import type {Invocation} from '../channel.js';
import type {Abilities} from '../engine.js';

/** `bare` compacts but takes no instruction. */
export type Compaction = 'none' | 'bare' | 'instructed';

/** How to start one ACP engine, and what is known of it beyond its own handshake. */
export interface Dialect extends Invocation {
  /** Overrides what the handshake suggests. */
  abilities?: Partial<Abilities>;
  /** The provider of models whose ids name none. By default it is the engine's name. */
  provider?: string;
  /** A second `session/prompt` joins the running turn. */
  steersByPrompt?: boolean;
  /** It has no slash commands, or some that it does not list. */
  commands?: 'none' | 'unlisted';
  /** In place of what its list of commands says. */
  compaction?: Compaction;
  /** How long after it names a call it may send the call's input. */
  inputWaitMs?: number;
  /** The efforts of an engine that takes one only as it starts. */
  startupEfforts?: Effort[];
  /** It takes a model that it does not list. */
  anyModel?: boolean;
  /** Holds what the engine takes only as a file, and is removed once the process is gone. */
  folder?: TemporaryFolder;
}

/** The arguments with the one that selects ACP, which an override in the config may or may not repeat. */
export const withArgument = (args: string[], needed: string): string[] =>
  args.includes(needed) ? args : [...args, needed];
