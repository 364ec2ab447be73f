import {lstatSync, type Stats} from 'node:fs';
import type {Environment} from '../process/spawn.js';
import type {Git} from './git.js';
import {Shadow} from './shadow.js';
import type {Snapshot} from './snapshot.js';

const mebibyte = 1 << 20;

export const diffLimits = {
  /** Past this, a diff lists the files and their line counts in place of a patch. */
  patchBytes: 8 * mebibyte,
  /** A larger file is named when it changes, but not read. */
  fileBytes: 16 * mebibyte,
  /** Past either of these, untracked files are named when they change, but not read. */
  untrackedFiles: 5000,
  untrackedBytes: 256 * mebibyte,
  /** A work tree whose changed and untracked paths come to more than this has no diff. */
  listingBytes: 16 * mebibyte,
};

/** Paths are held as latin1, one character a byte, because a file's name need not be UTF-8. */
interface Change {
  path: string;
  untracked: boolean;
  size: number;
}

export async function takeSnapshot(cwd: string, env: Environment): Promise<Snapshot | undefined> {
  const shadow = await Shadow.open(cwd, env);
  try {
    return shadow && (await new GitSnapshot(shadow).take());
  } catch (error) {
    await shadow?.remove();
    throw error;
  }
}

class GitSnapshot implements Snapshot {
  readonly #shadow: Shadow;
  /** What each file that was too much to read looked like at first. */
  #unreadAtFirst = new Map<string, string>();
  #readsUntracked = true;

  constructor(shadow: Shadow) {
    this.#shadow = shadow;
  }

  async take(): Promise<this> {
    const {unread} = await this.#stage(this.#shadow.git('before'));
    this.#unreadAtFirst = new Map([...unread].map(path => [path, this.#fingerprint(path)]));
    return this;
  }

  async diff(): Promise<Buffer | undefined> {
    const after = await this.#shadow.fork();
    const {staged, unread} = await this.#stage(after);
    const named = [...unread].filter(path => this.#fingerprint(path) !== this.#unreadAtFirst.get(path));
    const diff = Buffer.concat([nameOnly(named), staged ? await this.#patch(after) : Buffer.alloc(0)]);
    return diff.length > 0 ? diff : undefined;
  }

  dispose(): Promise<void> {
    return this.#shadow.remove();
  }

  /** Brings an index up to the work tree. It looks first, since `git add` would hash a data set of any size. */
  async #stage(git: Git): Promise<{staged: boolean; unread: Set<string>}> {
    const changes = await this.#changes(git);
    const isLarge = ({path, size}: Change) => size > diffLimits.fileBytes || this.#unreadAtFirst.has(path);
    this.#readsUntracked &&= fitsLimits(changes.filter(change => change.untracked && !isLarge(change)));

    const isPassedOver = (change: Change) => change.untracked && !this.#readsUntracked;
    const unread = changes.filter(change => isLarge(change) || isPassedOver(change));
    const staged = unread.length < changes.length;
    if (staged) {
      const excluded = unread.filter(change => !isPassedOver(change)).map(({path}) => `:(exclude,literal)${path}`);
      const input = Buffer.from(excluded.join('\0'), 'latin1');
      const scope = this.#readsUntracked ? '--all' : '--update';
      await git.add([scope, '--pathspec-from-file=-', '--pathspec-file-nul'], {input});
    }
    return {staged, unread: new Set([...this.#unreadAtFirst.keys(), ...unread.map(({path}) => path)])};
  }

  async #changes(git: Git): Promise<Change[]> {
    const args = ['ls-files', '-z', '-t', '--modified', '--others', '--exclude-standard'];
    const {stdout, cut} = await git.run(args, {maxBytes: diffLimits.listingBytes});
    if (cut) throw new Error(`${this.#shadow.root} has too many untracked files to compare: add some to .gitignore`);
    const entries = stdout.toString('latin1').split('\0').slice(0, -1);
    return entries.map(entry => {
      const path = entry.slice(2);
      return {path, untracked: entry.startsWith('?'), size: this.#stat(path)?.size ?? 0};
    });
  }

  async #patch(after: Git): Promise<Buffer> {
    const tree = await this.#shadow.git('before').text(['write-tree', '--missing-ok']);
    const compare = (...format: string[]) =>
      after.run(['diff-index', '--cached', '--no-ext-diff', '--no-textconv', '-M', ...format, tree, '--'], {
        maxBytes: diffLimits.patchBytes,
      });
    const patch = await compare('--patch', '--binary');
    if (!patch.cut) return patch.stdout;
    const {stdout} = await compare('--numstat');
    const heading = `# The patch is over ${diffLimits.patchBytes / mebibyte} MiB. Lines added and removed, by file:\n`;
    return Buffer.concat([Buffer.from(heading), stdout.subarray(0, stdout.lastIndexOf('\n') + 1)]);
  }

  #stat(path: string): Stats | undefined {
    try {
      return lstatSync(Buffer.concat([Buffer.from(`${this.#shadow.root}/`), Buffer.from(path, 'latin1')]));
    } catch {
      return undefined;
    }
  }

  #fingerprint(path: string): string {
    const stats = this.#stat(path);
    return [stats?.size, stats?.mtimeMs, stats?.ctimeMs].join();
  }
}

function fitsLimits(untracked: readonly Change[]): boolean {
  const bytes = untracked.reduce((sum, {size}) => sum + size, 0);
  return untracked.length <= diffLimits.untrackedFiles && bytes <= diffLimits.untrackedBytes;
}

/** Comment lines, which `git apply` passes over. */
function nameOnly(paths: readonly string[]): Buffer {
  const lines = paths
    .slice(0, diffLimits.untrackedFiles)
    .map(path => `# Changed, but past the limits of a diff: ${JSON.stringify(path)}\n`);
  if (lines.length < paths.length) lines.push(`# And ${paths.length - lines.length} more.\n`);
  return Buffer.from(lines.join(''), 'latin1');
}
