// Bundles every `*.entry.ts` under src into dist. Bundled code starts about twice as fast as loose modules.
import {readdirSync, rmSync} from 'node:fs';
import {basename, join} from 'node:path';
import {build} from 'esbuild';

const client = join('client', 'client.entry.ts');
const programs = readdirSync('src', {recursive: true}).filter(file => file.endsWith('.entry.ts') && file !== client);
const common = {bundle: true, platform: 'node', target: 'node20', mainFields: ['module', 'main'], logLevel: 'warning'};

// The client stands alone, with no banner or shared chunk, so that another project can bundle it in either format.
const library = {...common, entryPoints: [join('src', client)], external: ['vscode-jsonrpc']};

rmSync('dist', {recursive: true, force: true});
await Promise.all([
  build({
    ...common,
    entryPoints: programs.map(file => ({in: join('src', file), out: basename(file, '.entry.ts')})),
    outdir: 'dist',
    splitting: true,
    format: 'esm',
    external: ['sqlite3'],
    // The CommonJS dependencies call `require` for Node's own modules.
    banner: {
      js: "import {createRequire as __require_from} from 'node:module';const require=__require_from(import.meta.url);",
    },
  }),
  build({...library, outfile: 'dist/client.js', format: 'esm'}),
  build({...library, outfile: 'dist/client.cjs', format: 'cjs', define: {'import.meta.url': '__filename'}}),
]);
