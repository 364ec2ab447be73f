// Bundles the daemon's source with the doubles in place, and plays histories in a process that has a virtual clock.
import {existsSync, mkdtempSync, rmSync} from 'node:fs';
import {createRequire} from 'node:module';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';
import {build, type Plugin} from 'esbuild';
import {execa} from 'execa';

export interface Plan {
  first: number;
  count: number;
  /** Prints every request, reply, commit and fault on stderr. */
  trace?: boolean;
}

export interface Report {
  histories: number;
  counts: Record<string, number>;
  failures: {seed: number; violation: string}[];
  /** The hash at the head of each history's log. */
  heads: (string | undefined)[];
}

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** Each is the end of an importer's path, then what it imports. */
const replaced = [
  /ledger\/open\.ts \.\/(bell|presence)\.js$/,
  /supervisor\/jobs\/(lane|checks|planning)\.ts .*workspace\/(gate|worktree)\.js$/,
  // All of them, so that a new wait on the system fails the build, and does not slip past the scheduler.
  /src\/supervisor\/(?!sessions\/attachments).* node:(fs|timers)\/promises$/,
];

const doubles: Plugin = {
  name: 'doubles',
  setup({onResolve}) {
    onResolve({filter: /^sqlite3$/}, ({path}) => ({
      path: createRequire(import.meta.url).resolve(path),
      external: true,
    }));
    onResolve({filter: /bell|presence|workspace|promises/}, ({path, importer}) =>
      replaced.some(pattern => pattern.test(`${importer} ${path}`)) ? {path: here('doubles.ts')} : undefined,
    );
  },
};

/** The plans are played in turn and in one folder, whose path is part of every log. */
export async function simulate(...plans: Plan[]): Promise<Report[]> {
  const root = mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'rh-simulation-'));
  const outfile = join(root, 'main.mjs');
  try {
    await build({
      entryPoints: [here('main.ts')],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
      mainFields: ['module', 'main'],
      plugins: [doubles],
      define: {'import.meta.url': JSON.stringify(import.meta.url)},
      banner: {js: "const require = (await import('node:module')).createRequire(import.meta.url);"},
    });
    const reports: Report[] = [];
    for (const plan of plans) {
      const order = JSON.stringify({...plan, folder: join(root, 'store')});
      reports.push(JSON.parse((await execa(process.execPath, [outfile, order], {stderr: 'inherit'})).stdout));
    }
    return reports;
  } finally {
    rmSync(root, {recursive: true, force: true});
  }
}
