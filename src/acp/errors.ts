import {ResponseError} from 'vscode-jsonrpc/node';
import {RoundhouseError, type RunError} from '../client/index.js';
import {errorKinds} from '../contract/errors.js';

const authRequired = -32000;
const resourceNotFound = -32002;

export const fromRun = (error: RunError): ResponseError<RunError> =>
  new ResponseError(error.code === 'auth_required' ? authRequired : errorKinds.internal.number, error.message, error);

/** Passes a refusal of the daemon's on, under ACP's number for it where there is one. */
export function fromRefusal(error: unknown): unknown {
  if (!(error instanceof RoundhouseError)) return error;
  const {code, message, retry, detail} = error;
  const {number} = errorKinds[code === 'disconnected' ? 'internal' : code];
  return new ResponseError(code === 'not_found' ? resourceNotFound : number, message, {code, retry, detail});
}

/** The run or the approval ended some other way first: by a timeout, another client, or the daemon stopping. */
export const isSettled = (error: unknown): boolean =>
  error instanceof RoundhouseError &&
  ['approval_resolved', 'no_active_run', 'cancelled', 'disconnected'].includes(error.code);
