// Sorts what engines say went wrong into run error codes, so that an outage is not taken for bad work.
import type {RunError} from '../contract/settings.js';
import {EngineFailure} from './engine.js';

type Code = RunError['code'];

export interface Report {
  message: string;
  /** The provider's HTTP status. If absent, it is looked for in the message. */
  status?: number;
  /** The code, when the engine itself names the kind of error. */
  code?: Code;
  /** When to try again, in ms since the epoch. If absent, a wait is looked for in the message. */
  retryAtMs?: number;
}

const searched = 4096;
const longestWaitMs = 366 * 24 * 3_600_000;

const overflow =
  /context[ _-]?(window|length|limit|overflow)|(prompt|input) is too long|too many (input )?tokens|input token count.{0,40}exceeds/i;

const wordings: [Code, RegExp][] = [
  ['rate_limited', /rate[ _-]?limit|too many requests|quota|usage limit|resource[ _]exhausted|credit balance/i],
  [
    'auth_required',
    /unauthori[sz]ed|unauthenticated|authenticat(e|ion)|api[ _-]?key|not (logged|signed) in|\b(log|sign) ?in\b|credentials|token (has |is )?expired/i,
  ],
  [
    'provider_unavailable',
    /overloaded|(service|temporarily) unavailable|server[ _]error|bad gateway|gateway time|ECONN(REFUSED|RESET)|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|fetch failed|connection (error|refused|reset)|(cannot|unable to) connect|stream disconnected|request timed out/i,
  ],
];

/** Only where it reads as a status: a bare 500 may be a line number. */
const statusInText = /(?:^|\b(?:status|code|http|error)\W{0,4})([45]\d\d)\b/i;

const waitInText = /(?:retry|try again|resets?)[ -](?:after|in):? ?((?:\d+(?:\.\d+)? ?[a-z]*,? ?){1,4})/i;
const waitPart = /(\d+(?:\.\d+)?) ?(ms|milli|[smhd])?/gi;
const unitMs: Record<string, number> = {ms: 1, milli: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000};

function codeOfStatus(status: number): Code | undefined {
  if (status === 401 || status === 403) return 'auth_required';
  if (status === 402 || status === 429) return 'rate_limited';
  if (status === 413) return 'context_overflow';
  return status === 408 || status >= 500 ? 'provider_unavailable' : undefined;
}

function codeOf(message: string, status = Number(statusInText.exec(message)?.[1])): Code {
  if (status !== 429 && overflow.test(message)) return 'context_overflow';
  return codeOfStatus(status) ?? wordings.find(([, wording]) => wording.test(message))?.[0] ?? 'other';
}

function waitMs(message: string): number {
  const parts = [...(waitInText.exec(message)?.[1] ?? '').matchAll(waitPart)];
  return parts.reduce((sum, [, size, unit = 's']) => sum + Number(size) * (unitMs[unit.toLowerCase()] ?? 0), 0);
}

export function sortFailure({message, status, code, retryAtMs}: Report, now = Date.now()): EngineFailure {
  const start = message.slice(0, searched);
  const sorted = code ?? codeOf(start, status);
  const wait = retryAtMs === undefined ? waitMs(start) : retryAtMs - now;
  const passes = (sorted === 'rate_limited' || sorted === 'provider_unavailable') && wait > 0 && wait < longestWaitMs;
  return new EngineFailure(sorted, message, passes ? {retryAt: new Date(now + wait).toISOString()} : {});
}
