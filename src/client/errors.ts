import {ResponseError} from 'vscode-jsonrpc/node';
import type {ErrorCode, ErrorData, Retry} from '../contract/errors.js';

/** A refusal by the daemon, or `disconnected`: the daemon is gone, and a command in flight may or may not be on disk. */
export class RoundhouseError extends Error {
  override readonly name = 'RoundhouseError';

  constructor(
    readonly code: ErrorCode | 'disconnected',
    message: string,
    readonly retry: Retry = 'never',
    readonly detail?: Record<string, unknown>,
  ) {
    super(message);
  }
}

/** Undefined for an error that no daemon sent. */
export function fromReply(error: unknown): RoundhouseError | undefined {
  if (!(error instanceof ResponseError && error.data)) return undefined;
  const {code, retry, detail}: ErrorData = error.data;
  return new RoundhouseError(code, error.message, retry, detail);
}
