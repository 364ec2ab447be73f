import type {RunError} from '../../contract/settings.js';
import type {RunResult} from '../rows.js';
import {shutdown} from '../stopping.js';
import type {GateResult, Lane, Try} from './rows.js';

export type Move =
  /** `findings` are the gates that failed in the round before. */
  | {to: 'run'; round: number; findings: GateResult[]}
  | {to: 'check'; tried: Try}
  | {to: 'finish'; outcome: NonNullable<Lane['outcome']>};

/** These say nothing about the work, so they use no round. */
const excused: ReadonlySet<RunError['code']> = new Set([
  'auth_required',
  'rate_limited',
  'provider_unavailable',
  'daemon_died',
]);

const isExcused = (error?: RunError): boolean =>
  error !== undefined &&
  (excused.has(error.code) || (error.code === shutdown.code && error.message === shutdown.message));

const failedGates = (tried?: Try): GateResult[] => tried?.gates?.filter(gate => gate.verdict === 'fail') ?? [];

/**
 * What a lane does next, from its rows alone, so that a resumed job repeats no run that completed. `result` is that of
 * its last try, and `isFresh` says that the try was made since the job was last sent.
 */
export function nextMove({tries}: Lane, rounds: number, result: RunResult | undefined, isFresh: boolean): Move {
  const last = tries.at(-1);
  if (!last) return {to: 'run', round: 1, findings: []};
  if (last.error) return {to: 'finish', outcome: 'failed'};
  if (result?.status !== 'completed') {
    if (!isExcused(result?.error)) return {to: 'finish', outcome: 'failed'};
    if (isFresh) return {to: 'finish', outcome: 'parked'};
    return {to: 'run', round: last.round, findings: failedGates(tries.findLast(tried => tried.gates))};
  }
  if (!last.gates) return {to: 'check', tried: last};
  const findings = failedGates(last);
  if (findings.length === 0) return {to: 'finish', outcome: 'passed'};
  return last.round < rounds ? {to: 'run', round: last.round + 1, findings} : {to: 'finish', outcome: 'failed'};
}
