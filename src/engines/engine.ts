// The one interface that every engine is driven through. Adapters only translate: queues, policy, seeding and
// emulation live in the supervisor, which chooses by `Abilities`.
import type {Effort, McpServer, ModelInfo, ModelRef, Price, Protocol, RunError, Usage} from '../contract/settings.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** A built-in engine or a config entry, with every field filled in. */
export interface EngineSpec {
  id: string;
  protocol: Protocol;
  command: string;
  args: string[];
  env: Record<string, string>;
  prices?: Record<string, Price>;
}

export interface EngineSettings {
  model?: ModelRef;
  reasoningEffort?: Effort;
  instructions?: string;
  mcpServers?: McpServer[];
}

/** What is known of an engine before it starts, so that a request can be refused at once. */
export interface Traits {
  /** The agent commands that it does itself. The supervisor emulates the rest. */
  native: string[];
  /** Settings that it has no way to honour. */
  refuses: (keyof EngineSettings)[];
  /** False for an engine with no model, which is never seeded and has nothing to compact. */
  remembers: boolean;
  /** Undefined when only a run can tell. */
  reportsCost?: boolean;
  /** Secret variables that its adapter adds, which must be masked like the user's. */
  secrets?: Environment;
}

/** What a started engine turned out to offer. */
export interface Abilities {
  images: boolean;
  /** It took `instructions` itself. Otherwise the supervisor puts them ahead of the session's first prompt. */
  instructions: boolean;
  /** Read after a turn that did not complete: the engine has dropped it from its context, prompt included. */
  forgetsInterrupted: boolean;
}

export type Part = {type: 'text'; text: string} | {type: 'image'; mimeType: string; data: string};

export interface FileDiff {
  path: string;
  /** Absent for a new file, and when only `patch` is known. */
  oldText?: string;
  newText?: string;
  /** A unified diff, from engines that give one in place of the texts. */
  patch?: string;
}

export type ToolKind = 'read' | 'edit' | 'delete' | 'move' | 'search' | 'execute' | 'think' | 'fetch' | 'other';

export interface ToolCall {
  /** The engine's own id for the call. */
  id: string;
  /** The engine's own name for the tool, in any spelling. */
  name: string;
  kind: ToolKind;
  title?: string;
  input: Record<string, unknown>;
  /** The exact command line of an `execute` call. Session grants match on it. */
  command?: string;
  /** Every path that the call touches, absolute or relative to the workspace. Policy and grants rely on it. */
  locations: string[];
  diffs: FileDiff[];
}

export interface PlanEntry {
  content: string;
  status: 'pending' | 'in_progress' | 'completed';
  priority?: string;
}

export type EngineEvent =
  | {type: 'text' | 'thinking'; text: string}
  /** The assistant message so far is whole; further text starts another. */
  | {type: 'message_end'}
  /** The engine is trying the model request again; the text of the unfinished message is void. */
  | {type: 'retry'; attempt: number; maxRetries: number; delayMs: number}
  /** Once per call, as soon as its input is known, and always before its progress or result. */
  | {type: 'tool_call'; call: ToolCall}
  /** The latest output of a running call. Never stored. */
  | {type: 'tool_progress'; id: string; text: string}
  | {type: 'tool_result'; id: string; isError: boolean; content: Part[]; diffs?: FileDiff[]}
  /**
   * Spend so far. Reports with the same `meter` are running totals and replace each other; different meters add up.
   * A meter counts only what this process spent: what a resumed or forked session had spent before is left out.
   * `modelId` is the model that did the work, as `agent/models` spells it.
   */
  | {type: 'usage'; meter: string; usage?: Usage; dollars?: number; modelId?: string}
  | {type: 'context'; used: number; size: number}
  | {type: 'plan'; entries: PlanEntry[]};

export interface EngineHost {
  /** Called in the engine's order. A turn's events all come before its promise settles. */
  emit(event: EngineEvent): void;
  /**
   * Resolves to whether the call may run, this once. The call need not have been emitted, and may say more than it
   * did then. Never rejects. An engine is never told to allow for longer. `barred` says why the call can only be denied.
   */
  approve(call: ToolCall, barred?: string): Promise<boolean>;
  /** Output that is not part of the protocol. At most a few lines per process are passed on. */
  diagnose(text: string): void;
  /** A promise while the ledger is behind the engine. The engine's output is not read until it settles. */
  congestion(): Promise<void> | undefined;
}

/** A place in an engine's own session store. Both strings are opaque to everything but the adapter. */
export interface NativeRef {
  session: string;
  /** Fork the session here, the end of an earlier turn, and leave the original as it is. */
  forkAt?: string;
  /** What the engine reported the session to cost so far, for engines that report a total over its whole life. */
  dollars?: number;
  /** For a fork, `dollars` is the total at `forkAt`, and this the session's latest. An engine may start from either. */
  parentDollars?: number;
}

export interface Launch {
  spec: EngineSpec;
  cwd: string;
  /** The whole environment, `spec.env` included. Nothing is inherited. */
  env: Environment;
  settings: EngineSettings;
  from?: NativeRef;
  host: EngineHost;
  /** Gives up the start: the process is ended and the promise rejects. */
  signal: AbortSignal;
}

export interface TurnEnd {
  /** `interrupted` only after `interrupt()`. A turn that ends because a tool was denied is `completed`. */
  status: 'completed' | 'interrupted';
  /** The model stopped at its output limit. */
  truncated?: boolean;
  /** A `forkAt` for the end of this turn, from engines that fork there. */
  anchor?: string;
  /** After `compact`: the summary, if the engine shows it. It is not also emitted as text. */
  summary?: string;
  /** After `compact`: the engine found the context too small to compact, and left it as it was. */
  declined?: boolean;
}

/** Why a start or a turn failed. `engine_crashed` means that the process is gone, and carries its stderr tail. */
export class EngineFailure extends Error {
  constructor(
    readonly code: RunError['code'],
    message: string,
    readonly more: {retryAt?: string; exitCode?: number} = {},
  ) {
    super(message);
  }
}

/** One process with one session. At most one `prompt` or `compact` is in flight; both reject with EngineFailure. */
export interface Engine {
  /** The engine's own session id, to give as `from.session` later. */
  readonly session: string;
  /** It holds the context that `from` named. False when there was no `from`, or the engine would not resume it. */
  readonly resumed: boolean;
  readonly abilities: Abilities;
  /** Settles, never with an error, once the process is gone. */
  readonly exited: Promise<unknown>;
  models(): Promise<ModelInfo[]>;
  /** Applies changed settings between turns. False means that it takes a restart. */
  configure(settings: EngineSettings): Promise<boolean>;
  /** Runs one turn. The text reaches the model as it is, even when it starts with `/`. */
  prompt(parts: Part[]): Promise<TurnEnd>;
  /**
   * Present when the engine takes input during a turn. True: the turn's promise settles only after the model has
   * answered it. False: it came too late and the engine never saw it.
   */
  steer?(parts: Part[]): Promise<boolean>;
  /** Whether it compacts by itself, heeding the instruction if there is one. */
  canCompact(instruction?: string): Promise<boolean>;
  /** Only after `canCompact`. */
  compact(instruction?: string): Promise<TurnEnd>;
  /** Asks for the turn to end, and withdraws its open approvals. Safe to repeat, and when idle. */
  interrupt(): void;
  /** Ends the process and everything it started, within 2 s. A turn in flight settles. Safe to repeat. */
  stop(): Promise<void>;
}

/** The supervisor's whole view of engines. Simulations put their own in its place. */
export interface Engines {
  traits(spec: EngineSpec): Traits;
  /** Why the engine cannot be started, naming the program and how to install it; undefined if it can. */
  missing(spec: EngineSpec, env: Environment): string | undefined;
  version(spec: EngineSpec, env: Environment): Promise<string | undefined>;
  /** Resolves once the session is open with every setting applied. Rejects with EngineFailure, leaving no process. */
  start(launch: Launch): Promise<Engine>;
}
