import {copyFile, mkdir, realpath, stat, utimes, writeFile} from 'node:fs/promises';
import {join, resolve} from 'node:path';
import type {Environment} from '../process/spawn.js';
import {type TemporaryFolder, temporaryFolder} from '../process/watch.js';
import {Git} from './git.js';

// A split index would be written beside the real one. The objects are short-lived, so speed beats size.
const settings = ['core.splitIndex=false', 'core.looseCompression=1', 'protocol.allow=never'];
// A filter that hangs must not hold up a run for ever.
const timeoutMs = 60_000;

/** Indexes and an object folder of our own over the user's work tree, so that staging writes nothing of theirs. */
export class Shadow {
  private constructor(
    readonly root: string,
    private readonly env: Environment,
    private readonly folder: TemporaryFolder,
  ) {}

  /** Starts with one index, `before`, a copy of the real one. Undefined if git finds no work tree here. */
  static async open(cwd: string, env: Environment): Promise<Shadow | undefined> {
    const query = ['rev-parse', '--show-toplevel', '--git-path', 'index', '--git-path', 'objects'];
    const places = await new Git(cwd, env).text(query).catch(() => '');
    const [root, index, objects, ...rest] = places.split('\n');
    if (!root || !index || !objects || rest.length > 0) return undefined;

    // Git's relative paths start from the real folder, not from a link to it.
    const here = await realpath(cwd);
    const shadow = new Shadow(root, env, await temporaryFolder());
    try {
      await mkdir(shadow.#path('objects/info'), {recursive: true});
      await writeFile(shadow.#path('objects/info/alternates'), `${resolve(here, objects)}\n`);
      await copyIndex(resolve(here, index), shadow.#path('before'));
      return shadow;
    } catch (error) {
      await shadow.remove();
      throw error;
    }
  }

  git(index: 'before' | 'after'): Git {
    const env = {GIT_INDEX_FILE: this.#path(index), GIT_OBJECT_DIRECTORY: this.#path('objects')};
    return new Git(this.root, this.env, {env, settings, timeoutMs});
  }

  /** Git with the index `after`, made afresh from `before`. */
  async fork(): Promise<Git> {
    await copyIndex(this.#path('before'), this.#path('after'));
    return this.git('after');
  }

  remove(): Promise<void> {
    return this.folder.remove();
  }

  #path(name: string): string {
    return join(this.folder.path, name);
  }
}

async function copyIndex(from: string, to: string): Promise<void> {
  try {
    const {mtimeMs} = await stat(from);
    await copyFile(from, to);
    // Git rereads files as new as the index. Under the copy's later time it would miss an edit made in that instant.
    const seconds = Math.floor(mtimeMs / 1000);
    await utimes(to, seconds, seconds);
  } catch (error) {
    // A repository has no index until its first file is added.
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
}
