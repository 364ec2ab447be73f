// What one profile's work on a job leaves in the ledger: its lease, worktree, gates, findings and rounds.
import type {RunError} from '../../contract/settings.js';
import type {GateResult, Lane, Try} from './rows.js';
import type {JobStep} from './step.js';

/** The lease has no expiry: it ends with the lane, or when another daemon finds the holder dead. */
export function leaseWorktree(step: JobStep, index: number, holder: string): void {
  const {worktree} = step.lane(index);
  const {repository} = step.job;
  if (!worktree || !repository) return;
  const leaseId = step.newId();
  const place = {repo: repository.root, ...worktree, base_sha: repository.baseSha};
  step.kernel({type: 'acquire_lease', lease_id: leaseId, mode: 'exclusive', scope: 'worktree', holder, ...place});
  step.fact('lane_changed', {index, change: {leaseId}});
}

export function registerWorktree(step: JobStep, index: number): void {
  const {worktree, sessionId: worktree_id, leaseId: lease_id} = step.lane(index);
  const {repository} = step.job;
  if (!worktree || !repository) return;
  const place = {repo: repository.root, ...worktree, base_sha: repository.baseSha};
  step.unlessDone({type: 'register_worktree', worktree_id, lease_id, ...place});
}

export function recordCommit(step: JobStep, index: number, tried: Try, headSha: string): void {
  const unpushed = headSha !== step.job.repository?.baseSha;
  step.unlessDone({type: 'update_worktree', worktree_id: step.lane(index).sessionId, dirty: false, unpushed});
  step.fact('lane_tried', {index, try: {...tried, headSha}});
}

export function openGate(step: JobStep, index: number, {attemptId, round}: Try, kind: string): string {
  const gateId = step.newId();
  step.kernel({type: 'open_gate', gate_id: gateId, attempt_id: attemptId, phase_ref: `round/${round}`, kind});
  step.fact('lane_changed', {index, change: {gateId}});
  return gateId;
}

export function decideGate(step: JobStep, gateId: string, verdict: GateResult['verdict'], log: string): string {
  const logRef = step.evidence(`gate:${gateId}`, 'gate_log', log, 'text/plain');
  step.unlessDone({type: 'decide_gate', gate_id: gateId, verdict, evidence_ref: logRef});
  return logRef;
}

export function recordRound(step: JobStep, index: number, tried: Try & {gates: GateResult[]}): void {
  const {attemptId: attempt_id, round, gates} = tried;
  const failed = gates.filter(gate => gate.verdict === 'fail');
  const action = round < step.job.rounds ? 'auto_fix' : 'ask_user';
  for (const {kind, logRef} of failed) {
    step.kernel({
      type: 'record_finding',
      attempt_id,
      round,
      action,
      summary: `Gate ${kind} failed`,
      subject_ref: logRef,
    });
  }
  const findings = {total: failed.length, auto_fix: 0, ask_user: 0, no_op: 0, [action]: failed.length};
  step.kernel({type: 'record_round', attempt_id, round, findings});
  step.fact('lane_tried', {index, try: tried});
}

/** A lane that fails with no run to show for it gets an attempt all the same, so that the cause is in the result. */
export function recordMishap(step: JobStep, index: number, round: number, error: RunError): void {
  const {tries, profileId} = step.lane(index);
  const last = tries.at(-1);
  if (last && !last.gates && step.books.get('supervised', last.attemptId)?.body.result?.status === 'completed') {
    step.fact('lane_tried', {index, try: {...last, error}});
    return;
  }
  const attempt_id = step.newId();
  if (!step.unlessDone({type: 'create_attempt', attempt_id, task_id: step.taskId, engine: profileId})) return;
  for (const to of ['leased', 'starting', 'failed'] as const) step.kernel({type: 'transition_attempt', attempt_id, to});
  step.fact('lane_tried', {index, try: {attemptId: attempt_id, round, error}});
}

export function finishLane(step: JobStep, index: number, outcome: NonNullable<Lane['outcome']>): void {
  const {leaseId, gateId} = step.lane(index);
  if (gateId !== undefined && step.books.get('gate', gateId)?.body.verdict === 'pending') {
    step.kernel({type: 'decide_gate', gate_id: gateId, verdict: 'partial'});
  }
  if (leaseId !== undefined) step.unlessDone({type: 'release_lease', lease_id: leaseId, disposition: outcome});
  step.fact('lane_changed', {index, change: {outcome}});
}
