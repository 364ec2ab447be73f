import type {MethodName, Params} from '../client/index.js';
import {messageOf} from '../contract/errors.js';
import {limits} from '../contract/limits.js';
import {isObject} from '../contract/object.js';
import {exitCodes, usageError} from './exit.js';
import type {Invocation} from './invoke.js';
import {printJson} from './output.js';
import {readStdin} from './stdin.js';

function parseParams(text: string): object {
  try {
    const params: unknown = JSON.parse(text);
    if (isObject(params)) return params;
  } catch (error) {
    throw usageError(`The params are not JSON: ${messageOf(error)}`);
  }
  throw usageError('The params must be a JSON object.');
}

export async function call(
  {interrupted, open}: Invocation,
  [method, text = '{}']: string[],
  {shared}: {shared?: boolean},
): Promise<number> {
  const params = parseParams(text === '-' ? await readStdin(limits.max_message_bytes, interrupted) : text);
  // A daemon made for this one call is about to stop anyway.
  const client = await open({shared: shared || method === 'daemon/stop'});
  // The daemon checks the name and the params.
  await printJson(await client.call(method as MethodName, params as Params<MethodName>, {signal: interrupted}));
  return exitCodes.done;
}
