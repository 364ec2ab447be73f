export type Retry = 'never' | 'immediate' | 'after_backoff';

const invalidParams = -32602;
const internalError = -32603;
const requestFailed = -32803;

interface ErrorKind {
  readonly number: number;
  readonly retry: Retry;
  readonly meaning: string;
}

const kind = (meaning: string, number = requestFailed, retry: Retry = 'never'): ErrorKind => ({number, retry, meaning});

/** Every `data.code` that a reply can carry. */
export const errorKinds = {
  parse_error: kind('The message is not JSON, or not UTF-8.', -32700),
  invalid_frame: kind('The message is JSON but not a JSON-RPC 2.0 request.', -32600),
  unknown_method: kind('No method has this name.', -32601),
  frame_size: kind('The message is over the size limit.'),
  validation: kind('A field is missing, unknown or out of range, or the command breaks a rule.', invalidParams),
  schema: kind('`schema_version` is not 1.', invalidParams),
  invalid_command: kind('An agent command does not decode.', invalidParams),
  unsupported_command: kind('No agent command has this type.', invalidParams),
  unsupported_protocol_version: kind('The major `protocolVersion` is not 1.', invalidParams),
  sealed: kind('The store admits only `activate_kernel`.'),
  already_active: kind('The store was activated under another cutover id.'),
  not_found: kind('The row, blob, session, message or approval does not exist.'),
  stale_version: kind('The aggregate is not at the expected version. Read it and decide again.'),
  illegal_edge: kind('The state machine has no such edge, or the row is already closed.'),
  authority: kind('The actor may not do this.'),
  idempotency_conflict: kind('The key or `commandId` was used for a different request.'),
  lease_conflict: kind('Another lease holds the resource.', requestFailed, 'after_backoff'),
  blob_integrity: kind('The bytes do not match their address, size or order.'),
  blob_tombstoned: kind('The blob was shredded.'),
  unknown_profile: kind('The config has no such profile or engine.'),
  unknown_model: kind('The engine does not offer this model.'),
  run_already_active: kind('The session has a run. Wait, steer, follow up or abort.', requestFailed, 'after_backoff'),
  no_active_run: kind('The session has no run, or not the one named.'),
  approval_resolved: kind('The approval already has its answer.'),
  queue_full: kind('The session holds as many undelivered messages as it can.', requestFailed, 'after_backoff'),
  invalid_request: kind('The request is well formed, but the session or engine cannot honour it.'),
  engine_unavailable: kind('The engine is not installed, or did not start.'),
  cancelled: kind('The wait was cancelled, or the daemon is stopping.'),
  storage: kind('The store could not be read or written. Nothing was changed.', internalError, 'after_backoff'),
  internal: kind('A fault in Roundhouse.', internalError),
} satisfies Record<string, ErrorKind>;

export type ErrorCode = keyof typeof errorKinds;

export interface ErrorData {
  code: ErrorCode;
  retry: Retry;
  detail?: Record<string, unknown>;
}

export interface WireError {
  code: number;
  message: string;
  data: ErrorData;
}

/** A request that was turned down. The message names the field, the cause and any remedy. */
export class Refusal extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly detail?: Record<string, unknown>,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function toWireError(error: unknown): WireError {
  const {code, message, detail} = error instanceof Refusal ? error : new Refusal('internal', messageOf(error));
  const {number, retry} = errorKinds[code];
  return {code: number, message, data: {code, retry, detail}};
}
