import {existsSync} from 'node:fs';
import {text} from 'node:stream/consumers';
import {type Environment, spawnTree} from '../process/spawn.js';

export interface GitCall {
  input?: string | Buffer;
  /** Git is stopped once it has printed more than this, and the result is `cut`. */
  maxBytes?: number;
}

interface GitSetup {
  env?: Environment;
  settings?: readonly string[];
  /** How long each command may take. */
  timeoutMs?: number;
}

export interface GitResult {
  exitCode?: number;
  stdout: Buffer;
  cut: boolean;
  /** Git's own account of a failure. */
  complaint: string;
}

// Settings by which a repository would run a program of its choosing, or make git refuse or hide something.
const overrides = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=',
  'core.safecrlf=false',
  'core.ignoreStat=false',
  'status.showUntrackedFiles=normal',
  'submodule.recurse=false',
  'gc.auto=0',
  'maintenance.auto=false',
];

// These say where git and the user's settings are. Any other GIT_ variable could point git at another repository or
// index, as happens whenever the caller is itself a git hook.
const harmless = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|SSH|SSH_COMMAND|SSL_\w+|LFS_\w+)$/;
const fixed = {LC_ALL: 'C', GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0'};
const complaintLength = 2000;

/** Git in one folder, deaf to hooks and to the caller's GIT_ variables. */
export class Git {
  readonly #cwd: string;
  readonly #env: Environment;
  readonly #flags: readonly string[];
  readonly #timeoutMs: number | undefined;

  constructor(cwd: string, env: Environment, own: GitSetup = {}) {
    const inherited = Object.entries(env).filter(([name]) => !name.startsWith('GIT_') || harmless.test(name));
    this.#cwd = cwd;
    this.#timeoutMs = own.timeoutMs;
    this.#env = {...Object.fromEntries(inherited), ...fixed, ...own.env};
    this.#flags = [...overrides, ...(own.settings ?? [])].flatMap(setting => ['-c', setting]);
  }

  /** Rejects only if git could not be started, or ran out of time. */
  async attempt(args: readonly string[], {input, maxBytes = Infinity}: GitCall = {}): Promise<GitResult> {
    const tree = spawnTree({command: 'git', args: [...this.#flags, ...args], cwd: this.#cwd, env: this.#env});
    tree.stdin.end(input);
    const chunks: Buffer[] = [];
    let size = 0;
    tree.stdout.on('data', (chunk: Buffer) => {
      if (size > maxBytes) return;
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) void tree.stop(0);
    });
    const deadline = this.#timeoutMs === undefined ? undefined : AbortSignal.timeout(this.#timeoutMs);
    const stop = () => void tree.stop(0);
    deadline?.addEventListener('abort', stop);
    const [{exitCode, signal, error}, stderr] = await Promise.all([tree.exited, text(tree.stderr)]);
    deadline?.removeEventListener('abort', stop);
    if (deadline?.aborted) throw new Error(`git ${args[0]} took over ${this.#timeoutMs} ms in ${this.#cwd}`);
    if (error) throw new Error(this.#whyNotStarted(error), {cause: error});
    const complaint = stderr.trim().slice(-complaintLength) || `it ended with ${signal ?? `exit code ${exitCode}`}`;
    return {exitCode, stdout: Buffer.concat(chunks), cut: size > maxBytes, complaint};
  }

  /** Rejects unless git succeeds, or was stopped at `maxBytes`. */
  async run(args: readonly string[], call?: GitCall): Promise<GitResult> {
    const result = await this.attempt(args, call);
    if (result.exitCode !== 0 && !result.cut) throw this.failure(args, result);
    return result;
  }

  /** What git printed, less the last newline. */
  async text(args: readonly string[], call?: GitCall): Promise<string> {
    return (await this.run(args, call)).stdout.toString().replace(/\n$/, '');
  }

  /** The id of the commit that a revision names, if it names one. */
  async commitOf(revision: string): Promise<string | undefined> {
    const {exitCode, stdout} = await this.attempt([
      'rev-parse',
      '--verify',
      '--end-of-options',
      `${revision}^{commit}`,
    ]);
    const id = stdout.toString().trim();
    return exitCode === 0 && /^[\da-f]+$/.test(id) ? id : undefined;
  }

  /** Stages the work tree, passing over what git cannot take, such as an unreadable file. */
  async add(args: readonly string[], call?: GitCall): Promise<void> {
    const result = await this.attempt(['add', '--ignore-errors', ...args], call);
    if (result.exitCode !== 0 && result.exitCode !== 1) throw this.failure(['add'], result);
  }

  failure([command]: readonly string[], {complaint}: GitResult): Error {
    return new Error(`git ${command} failed in ${this.#cwd}: ${complaint}`);
  }

  #whyNotStarted(error: NodeJS.ErrnoException): string {
    if (!existsSync(this.#cwd)) return `${this.#cwd} does not exist`;
    return error.code === 'ENOENT' ? 'git was not found: install it, or add its folder to PATH' : error.message;
  }
}
