// The one commit that ends a run: its evidence, its attempt's outcome, and last of all `run_finished`.
import type {RunStatus} from '../contract/agent/events.js';
import type {RunError} from '../contract/settings.js';
import {deadLetter} from './queue.js';
import type {Spend} from './rows.js';
import {applyMail, closeTurn} from './runs.js';
import {toCost} from './spend.js';
import type {Step} from './step.js';
import {verifyOrder} from './stopping.js';

export interface Ending {
  /** Absent when the last turn ended well. A stop that was asked for goes before it. */
  failure?: RunError;
  exitCode?: number;
  spent: Spend;
  transcript: string;
  diff?: Buffer;
}

type AttemptEnd = 'succeeded' | 'failed' | 'canceled' | 'unknown';

function outcomeOf(stop?: RunError, failure?: RunError): {status: RunStatus; to: AttemptEnd; error?: RunError} {
  if (failure?.code === 'daemon_died') return {status: 'interrupted', to: 'unknown', error: failure};
  if (stop) return {status: 'cancelled', to: 'canceled', error: stop};
  if (!failure) return {status: 'completed', to: 'succeeded'};
  return {status: failure.code === 'engine_crashed' ? 'interrupted' : 'failed', to: 'failed', error: failure};
}

function closeRecords(step: Step, status: RunStatus, error?: RunError): void {
  if (!error) {
    applyMail(step);
    step.record('turn_checkpointed', {nextAction: 'finish_run'});
    return;
  }
  for (const mailId of step.run.mail) deadLetter(step, mailId, `it was delivered, but the run ended ${status}`);
  if (status === 'cancelled') step.record('run_cancelled', {});
  else step.record('run_interrupted', {reason: error.message});
}

export function endRun(step: Step, {failure, exitCode, spent, transcript, diff}: Ending): void {
  const {status, to, error} = outcomeOf(step.run.stop, failure);
  closeTurn(step, `the run ended ${status}`);
  closeRecords(step, status, error);
  const {runId, attemptId, answer, deniedUnasked, orders} = step.run;
  const transcriptRef = step.evidence(`transcript:${runId}`, 'transcript', transcript, 'application/x-ndjson');
  const diffRef = diff && step.evidence(`diff:${runId}`, 'diff', diff, 'text/x-diff');
  if (step.books.get('engine_session', runId)) {
    step.unlessDone({type: 'close_engine_session', engine_session_id: runId});
    step.unlessDone({type: 'transition_dispatch_node', dispatch_node_id: runId, to: status});
  }
  step.kernel({
    type: 'record_attempt_outcome',
    attempt_id: attemptId,
    exit_code: exitCode,
    provider_terminal_event: error?.code ?? status,
    result_valid: !error,
    evidence_manifest_ref: transcriptRef,
  });
  step.unlessDone({type: 'transition_attempt', attempt_id: attemptId, to});
  if (to === 'unknown' && error) step.raise(`died:${runId}`, error.code, `attempt/${attemptId}`, error.message);
  const result = {
    runId,
    attemptId,
    status,
    usage: spent.usage,
    cost: toCost(spent.dollars),
    error,
    answer,
    deniedUnasked,
  };
  step.fact('run_finished', {result, spent, diffRef});
  for (const order of orders) verifyOrder(step, order);
}
