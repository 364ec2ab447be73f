import {type ErrorCode, RoundhouseError, type RunError} from '../client/index.js';

export const exitCodes = {
  done: 0,
  failed: 1,
  usage: 2,
  exhausted: 3,
  notFound: 4,
  unasked: 5,
  engineMissing: 6,
  tryLater: 75,
  interrupted: 130,
} as const;

const ofRefusal: Partial<Record<ErrorCode | 'disconnected', number>> = {
  validation: exitCodes.usage,
  schema: exitCodes.usage,
  invalid_command: exitCodes.usage,
  invalid_frame: exitCodes.usage,
  invalid_request: exitCodes.usage,
  unsupported_command: exitCodes.usage,
  unsupported_protocol_version: exitCodes.usage,
  unknown_method: exitCodes.usage,
  unknown_profile: exitCodes.usage,
  unknown_model: exitCodes.usage,
  frame_size: exitCodes.usage,
  not_found: exitCodes.notFound,
  engine_unavailable: exitCodes.engineMissing,
};

const ofRunError: Partial<Record<RunError['code'], number>> = {
  budget: exitCodes.exhausted,
  engine_unavailable: exitCodes.engineMissing,
  auth_required: exitCodes.engineMissing,
  rate_limited: exitCodes.tryLater,
  provider_unavailable: exitCodes.tryLater,
  daemon_died: exitCodes.tryLater,
};

export const usageError = (message: string): RoundhouseError => new RoundhouseError('validation', message);

export function exitCodeOfError(error: unknown): number {
  if (!(error instanceof RoundhouseError)) return exitCodes.failed;
  return ofRefusal[error.code] ?? (error.retry === 'never' ? exitCodes.failed : exitCodes.tryLater);
}

export interface Ending {
  completed: boolean;
  /** How the last run of each session went wrong. */
  errors: RunError[];
  deniedUnasked?: boolean;
}

export function exitCodeOfEnding({completed, errors, deniedUnasked}: Ending): number {
  const [particular] = completed ? [] : errors.flatMap(error => ofRunError[error.code] ?? []);
  if (particular) return particular;
  if (deniedUnasked) return exitCodes.unasked;
  return completed ? exitCodes.done : exitCodes.failed;
}
