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

export function fromReply(error: unknown): unknown {
  if (!(error instanceof ResponseError)) return error;
  const data: Partial<ErrorData> = error.data ?? {};
  return new RoundhouseError(data.code ?? 'internal', error.message, data.retry, data.detail);
}
