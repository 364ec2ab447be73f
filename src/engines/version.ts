import {stat} from 'node:fs/promises';
import {tmpdir} from 'node:os';
import {LRUCache} from 'lru-cache';
import {spawnTree} from '../process/spawn.js';
import type {Environment} from './engine.js';

const deadlineMs = 10_000;
const searched = 4096;
const versionNumber = /\d+\.\d+\.\d+[\w.+-]*/;

const known = new LRUCache<string, Promise<string | undefined>>({max: 64});

async function run(command: string, args: string[], env: Environment): Promise<string | undefined> {
  const tree = spawnTree({command, args: [...args, '--version'], cwd: tmpdir(), env});
  const timer = setTimeout(() => tree.stop(), deadlineMs);
  let output = '';
  const collect = (chunk: Buffer): void => {
    if (output.length < searched) output += chunk;
  };
  tree.stdout.on('data', collect);
  tree.stderr.on('data', collect);
  tree.stdin.end();
  const {exitCode} = await tree.exited;
  clearTimeout(timer);
  await tree.stop();
  return exitCode === 0 ? versionNumber.exec(output)?.[0] : undefined;
}

/** What `--version` prints. It takes some engines a second, so it is asked again only when the program changes. */
export async function askVersion(command: string, args: string[], env: Environment): Promise<string | undefined> {
  const file = await stat(command).catch(() => undefined);
  const key = JSON.stringify([command, args, file?.ctimeMs]);
  if (!known.has(key)) known.set(key, run(command, args, env));
  return known.get(key);
}
