import {createRequire} from 'node:module';
import {exitCodes} from './exit.js';
import {printJson} from './output.js';

export async function schema(): Promise<number> {
  await printJson(createRequire(import.meta.url)('#dist/openrpc.json'));
  return exitCodes.done;
}
