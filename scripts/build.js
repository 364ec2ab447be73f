// Bundles every `*.entry.ts` under src into dist. Bundled code starts about twice as fast as loose modules.
import {readdirSync, rmSync} from 'node:fs';
import {basename, join} from 'node:path';
import {build} from 'esbuild';

const entries = readdirSync('src', {recursive: true}).filter(file => file.endsWith('.entry.ts'));

rmSync('dist', {recursive: true, force: true});
await build({
  entryPoints: entries.map(file => ({in: join('src', file), out: basename(file, '.entry.ts')})),
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  external: ['sqlite3'],
  // The CommonJS dependencies call `require` for Node's own modules.
  banner: {
    js: "import {createRequire as __require_from} from 'node:module';const require=__require_from(import.meta.url);",
  },
  logLevel: 'warning',
});
