import {mkdtemp, rm} from 'node:fs/promises';
import {createRequire} from 'node:module';
import type {Socket} from 'node:net';
import {tmpdir} from 'node:os';
import {resolve} from 'node:path';
import type {Writable} from 'node:stream';
import {execa} from 'execa';
import type {Family} from './family.js';
import {formatRoster} from './roster.js';
import {readProcessTable} from './table.js';

const sampleEveryMs = 1000;

// Each line is a whole roster. The system closes the pipe however we die, and only if the last line names
// something does the shell start Node: a reaper that waited in Node would add its start-up and memory to every run.
const waitForEof = 'while read -r line; do left=$line; done; [ -z "$left" ] || exec "$0" "$1" $left';

const families = new Set<Family>();
const folders = new Set<string>();
let reaper: {pipe: Writable; told: string; written: Promise<unknown>} | undefined;
let sampler: NodeJS.Timeout | undefined;

function ensureReaper(): NonNullable<typeof reaper> {
  if (reaper) return reaper;
  const script = createRequire(import.meta.url).resolve('#dist/reaper.js');
  const shell = execa('/bin/sh', ['-c', waitForEof, process.execPath, script], {
    cwd: '/',
    env: {ELECTRON_RUN_AS_NODE: '1'},
    extendEnv: false,
    stdio: ['pipe', 'ignore', 'ignore'],
    reject: false,
    detached: true,
  });
  shell.unref();
  // A shell that could not start has a plain stream in place of the socket.
  (shell.stdin as Partial<Socket>).unref?.();
  void shell.then(() => {
    reaper = undefined;
  });
  reaper = {pipe: shell.stdin, told: '', written: Promise.resolve()};
  return reaper;
}

function tellReaper(): void {
  const line = formatRoster({processes: [...families].flatMap(family => family.members), folders: [...folders]});
  const current = ensureReaper();
  if (line !== current.told) current.written = new Promise(done => current.pipe.write(`${line}\n`, done));
  current.told = line;
}

/** Notes the present descendants of these families, and tells the reaper. */
export function sample(some: Iterable<Family> = families): void {
  try {
    const table = readProcessTable();
    for (const family of some) family.update(table);
  } catch {
    // Out of descriptors or processes for now. The last sample stands until the next one.
  }
  tellReaper();
}

/** From when this resolves until `unwatch`, the family dies with this process. */
export async function watch(family: Family): Promise<void> {
  families.add(family);
  sampler ??= setInterval(sample, sampleEveryMs).unref();
  tellReaper();
  await reaper?.written;
}

export function unwatch(family: Family): void {
  families.delete(family);
  tellReaper();
  if (families.size > 0) return;
  clearInterval(sampler);
  sampler = undefined;
}

export interface TemporaryFolder {
  readonly path: string;
  remove(): Promise<void>;
}

/** A private folder that the reaper removes if this process dies first. */
export async function temporaryFolder(): Promise<TemporaryFolder> {
  const path = await mkdtemp(resolve(tmpdir(), 'roundhouse-'));
  folders.add(path);
  tellReaper();
  return {
    path,
    async remove() {
      await rm(path, {recursive: true, force: true});
      folders.delete(path);
      tellReaper();
    },
  };
}
