// Builds the config entry and the scripts of the scripted engine, fake-engine.js.
import {existsSync, readFileSync} from 'node:fs';
import {fileURLToPath} from 'node:url';

/** How it starts and what it offers. By default it offers nothing optional. */
export interface Flags {
  /** Ids such as `acme/Large`. The first is the default. */
  models?: string[];
  efforts?: string[];
  images?: boolean;
  /** Takes steers, and plays each one's script when the script before it has ended. */
  steering?: boolean;
  /** Takes instructions as a system prompt. */
  instructions?: boolean;
  /** Advertises `/compact`, which answers "summary of N messages[: instruction]". */
  compact?: 'bare' | 'instructed';
  /** A folder to keep sessions in. With it, they can be resumed. */
  history?: string;
  /** With `history`: offers only `session/load`, or refuses to reopen a session, or dies of it. */
  reopen?: 'load' | 'refuse' | 'crash';
  /** With `history`: forks at the end of any turn. */
  fork?: boolean;
  /** A file that gets a line for each start and each message received. See `logOf`. */
  log?: string;
  /** Printed on stdout before the handshake. */
  banner?: string;
  /** Written to stderr, with no newline, before the handshake. */
  stderrBytes?: number;
  /** Writes its output a byte at a time. */
  bytewise?: boolean;
  /** Exits with this code before the handshake. */
  exit?: number;
  /** Never answers the handshake. */
  hang?: boolean;
  /** The error that it opens every session with. */
  failOpen?: {code: number; message: string};
  /** Closes its stdin once the session is open, and lives on. */
  closeStdin?: boolean;
  ignoreCancel?: boolean;
  /** Ignores EOF and SIGTERM. */
  stubborn?: boolean;
}

/** With `ask`, the call waits for permission, and fails with "denied" without it. */
interface Call {
  ask?: boolean;
  id?: string;
}

/** Paths are relative to the workspace. In what it says, writes or returns, `{{NAME}}` is that environment variable. */
export type Step =
  /** `split` sends it as two deltas, cut at that index. */
  | {say: string; split?: number}
  | {think: string}
  /** So many deltas of `text`, by default "x". */
  | {deltas: number; text?: string}
  /**
   * Says the whole prompt, or as JSON: the context before this prompt (`[{role, text}]`), its settings
   * (`{model, effort, instructions, mcpServers, cwd}`) or its pid.
   */
  | {echo: 'prompt' | 'context' | 'settings' | 'pid'}
  /** These three really read, write (with a diff) and run. */
  | ({read: string} & Call)
  | ({write: string; text?: string} & Call)
  | ({run: string} & Call)
  /** A call that does nothing. It sends `progress` cumulative updates, then plays `during`, then ends. */
  | ({
      tool: string;
      kind?: string;
      input?: object;
      locations?: string[];
      progress?: number;
      during?: Step[];
      output?: string;
      error?: string;
    } & Call)
  /** Asks about a call that it never announced, and says "allowed" or "denied". */
  | {permission: object}
  /** Calls a method of the client, and says the reply as JSON. */
  | {request: string; params?: object}
  | {plan: {content: string; status: string}[]}
  /** The turn's tokens, reported at its end. */
  | {usage: {inputTokens: number; outputTokens: number; [more: string]: number}}
  /** Adds dollars to the session's total and reports that now, with the context's fill. */
  | {cost: number; used?: number; size?: number}
  /** A cancel ends every kind of wait, and the script. */
  | {wait: 'cancel' | 'steer'}
  | {waitFor: string}
  | {sleep: number}
  /** Writes its pid to a file, with no tool call. */
  | {touch: string}
  | {repeat: number; steps: Step[]}
  | {together: Step[]}
  /** The turn's stop reason. */
  | {stop: string}
  /** Ends the turn with a JSON-RPC error. */
  | {fail: string; code?: number; data?: unknown}
  /** An exit code or a signal. */
  | {crash: number | string}
  | {stderr: string}
  /** Goes to stdout as it is. */
  | {raw: string}
  /** Any `session/update`. */
  | {update: {sessionUpdate: string; [field: string]: unknown}}
  /** A line of so many bytes. */
  | {longLine: number}
  /** Starts a child in a new process group, which ignores SIGTERM, and writes its pid to this file. */
  | {child: string};

export const fakeEnginePath = fileURLToPath(new URL('fake-engine.js', import.meta.url));

/** An entry for the config's `engines`. */
export const fakeEngine = (flags: Flags = {}, env: Record<string, string> = {}) => ({
  protocol: 'acp' as const,
  command: process.execPath,
  args: [fakeEnginePath, `--flags=${JSON.stringify(flags)}`],
  env,
});

/** The text of a prompt that plays these steps. Other text may come before it, or on later lines. */
export const script = (...steps: Step[]) => `fake:${JSON.stringify(steps)}`;

/** The entries of a `log` file: `{pid, started: true}`, or `pid` and a JSON-RPC message. */
export function logOf(file: string): any[] {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map(line => JSON.parse(line));
}
