// Bundles every `*.entry.ts` under src into dist. Bundled code starts about twice as fast as loose modules.
import {isAscii} from 'node:buffer';
import {readdirSync, readFileSync, rmSync} from 'node:fs';
import {basename, join} from 'node:path';
import {build} from 'esbuild';
import {saveBytecode} from './bytecode.js';
import {saveOpenRpc} from './openrpc.js';

const client = join('client', 'client.entry.ts');
const main = join('serve', 'main.entry.ts');
const entries = readdirSync('src', {recursive: true}).filter(file => file.endsWith('.entry.ts'));
const programs = entries.filter(file => file !== client && file !== main);
const common = {bundle: true, platform: 'node', target: 'node20', mainFields: ['module', 'main'], logLevel: 'warning'};

// The client stands alone, with no banner or shared chunk, so that another project can bundle it in either format.
const library = {...common, entryPoints: [join('src', client)], external: ['vscode-jsonrpc']};

rmSync('dist', {recursive: true, force: true});
await Promise.all([
  // One function, so that bin/program.js can load it with saved bytecode. Names are kept, for the sake of stack traces.
  build({
    ...common,
    entryPoints: [join('src', main)],
    outfile: 'dist/main.cjs',
    format: 'cjs',
    external: ['sqlite3'],
    minifyWhitespace: true,
    lineLimit: 200,
    supported: {'dynamic-import': false},
    define: {'import.meta.url': '__moduleUrl'},
    banner: {
      js: "(function(require,__filename){'use strict';const __moduleUrl=require('node:url').pathToFileURL(__filename).href;",
    },
    footer: {js: '})'},
  }),
  build({
    ...common,
    entryPoints: programs.map(file => ({in: join('src', file), out: basename(file, '.entry.ts')})),
    outdir: 'dist',
    splitting: true,
    format: 'esm',
    // The CommonJS dependencies call `require` for Node's own modules.
    banner: {
      js: "import {createRequire as __require_from} from 'node:module';const require=__require_from(import.meta.url);",
    },
  }),
  build({...library, outfile: 'dist/client.js', format: 'esm'}),
  build({...library, outfile: 'dist/client.cjs', format: 'cjs', define: {'import.meta.url': '__filename'}}),
]);
if (!isAscii(readFileSync('dist/main.cjs')))
  throw new Error('dist/main.cjs is not ASCII: escape the character in src.');
await saveOpenRpc(common);
saveBytecode();
