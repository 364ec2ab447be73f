import {writeFileSync} from 'node:fs';
import {build} from 'esbuild';

/** Saves what `roundhouse schema` prints. Made at each call, it would have to build every schema first. */
export async function saveOpenRpc(options) {
  const {outputFiles} = await build({
    ...options,
    entryPoints: ['src/contract/openrpc.ts'],
    format: 'esm',
    write: false,
  });
  const {openRpc} = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  writeFileSync('dist/openrpc.json', JSON.stringify(openRpc()));
}
