import {openRpc} from '../contract/openrpc.js';
import {exitCodes} from './exit.js';
import {printJson} from './output.js';

export async function schema(): Promise<number> {
  await printJson(openRpc());
  return exitCodes.done;
}
