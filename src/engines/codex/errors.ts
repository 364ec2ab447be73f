import type {EngineFailure} from '../engine.js';
import {type Report, sortFailure} from '../failures.js';
import {count, fields, text, texts} from '../read.js';

const codes = new Map<unknown, Report['code']>([
  ['unauthorized', 'auth_required'],
  ['contextWindowExceeded', 'context_overflow'],
  ['usageLimitExceeded', 'rate_limited'],
  ['rateLimitExceeded', 'rate_limited'],
  ['apiKeySpendLimitExceeded', 'rate_limited'],
  ['projectSpendLimitExceeded', 'rate_limited'],
  ['organizationSpendLimitExceeded', 'rate_limited'],
  ['serverOverloaded', 'provider_unavailable'],
  ['internalServerError', 'provider_unavailable'],
]);

/** `codexErrorInfo` is a name, or an object that holds the HTTP status under the name of a connection fault. */
export function failureOf(error: unknown): EngineFailure {
  const {message, additionalDetails, codexErrorInfo: info} = fields(error);
  const {httpStatusCode} = fields(Object.values(fields(info))[0]);
  const lacksKey = text(message)?.startsWith('Missing environment variable');
  const unanswered = httpStatusCode === null ? 'provider_unavailable' : undefined;
  return sortFailure({
    message: texts([message, additionalDetails]).join(': ') || 'Codex failed without saying why.',
    status: count(httpStatusCode),
    code: lacksKey ? 'auth_required' : (codes.get(info) ?? unanswered),
  });
}
