// Every answer to an engine's request, whoever gives it, leaves a receipt in the same commit.
import type {DecisionType} from '../contract/agent/content.js';
import type {ApprovalMode} from '../contract/config.js';
import {Refusal} from '../contract/errors.js';
import {livenessProducer} from '../contract/kernel/machines.js';
import type {Actor} from '../contract/log.js';
import {openCall, settleCall} from './calls.js';
import {covers, describeClaim} from './claims.js';
import {supervisorActor} from './clerk.js';
import type {CallContent} from './facts.js';
import type {Claim, Grant, Pending} from './rows.js';
import type {Step} from './step.js';

export interface Ask {
  approvalId: string;
  toolCallId: string;
  call: CallContent;
  claim: Claim;
  /** It only reads, and only inside the workspace. */
  readsInside: boolean;
  mode: ApprovalMode;
  /** Why no call may run just now. */
  barred?: string;
  timeoutMs: number;
}

export interface Verdict {
  decision: DecisionType;
  by: Actor;
  reason: string;
  /** Nobody was there to be asked. */
  unasked?: true;
}

export const denial = (reason: string): Verdict => ({decision: 'deny', by: supervisorActor, reason});
export const unattended: Verdict = {...denial('nobody is there to answer'), unasked: true};
export const expired: Verdict = {decision: 'deny', by: {kind: 'timeout'}, reason: 'it was not answered in time'};

const attentionId = (approvalId: string): string => `approval:${approvalId}`;

function writeReceipt(step: Step, approvalId: string, {decision, by, reason}: Verdict): void {
  step.kernel(
    {
      type: 'record_receipt',
      receipt_id: `approval:${approvalId}`,
      action: 'approval',
      subject_type: 'approval',
      subject_id: approvalId,
      to: decision === 'deny' ? 'deny' : 'allow',
      observed_basis: reason,
    },
    by,
  );
}

/** An attempt that is being cancelled stays as it is. */
function flip(step: Step, approvalId: string, from: 'running' | 'blocked', to: 'running' | 'blocked'): void {
  const attempt_id = step.run.attemptId;
  if (step.books.get('attempt', attempt_id)?.body.state !== from) return;
  const receipt_id = `${to}:${approvalId}`;
  step.kernel({type: 'transition_attempt', attempt_id, to, receipt_id}, {kind: livenessProducer});
}

function liveGrant(step: Step, claim: Claim): Grant | undefined {
  const {profileId} = step.session.branch.config;
  return step.books.get('session_grants', step.sessionId)?.body.find(grant => {
    if (grant.profileId !== profileId || !covers(grant.claim, claim)) return false;
    const row = step.books.get('authority_grant', grant.grantId);
    return row && row.body.revoked_at === undefined;
  });
}

/** The verdict that needs no person, if there is one. */
function standingVerdict(step: Step, {mode, barred, readsInside, claim}: Ask): Verdict | undefined {
  if (step.run.stop) return denial('the run is stopping');
  if (barred !== undefined) return denial(barred);
  const policy = {by: {kind: 'policy', id: mode}, reason: `approvals is ${mode}`};
  if (mode === 'deny') return {decision: 'deny', ...policy};
  if (mode === 'allow' || (mode === 'reads' && readsInside)) return {decision: 'allow_once', ...policy};
  const id = liveGrant(step, claim)?.grantId;
  return id === undefined
    ? undefined
    : {decision: 'allow_once', by: {kind: 'grant', id}, reason: `grant ${id} covers it`};
}

/** Returns whether the call may run, or undefined if the approval is now pending. */
export function ask(step: Step, request: Ask): boolean | undefined {
  const {approvalId, toolCallId, claim} = request;
  const toolName = openCall(step, toolCallId)?.toolName;
  if (toolName === undefined) return false;
  const content = step.json(request.call);
  const verdict = standingVerdict(step, request);
  if (verdict) {
    const denied = verdict.decision === 'deny';
    step.record('policy_decision_recorded', {toolCallId, decision: denied ? 'deny' : 'allow', approvalId, content});
    writeReceipt(step, approvalId, verdict);
    settleCall(step, toolCallId, denied ? {code: 'policy_denied', message: `Denied: ${verdict.reason}`} : undefined);
    return !denied;
  }
  const expiresAt = new Date(Date.parse(step.books.now) + request.timeoutMs).toISOString();
  step.record('policy_decision_recorded', {toolCallId, decision: 'require_approval', approvalId});
  flip(step, approvalId, 'running', 'blocked');
  const summary = `Session ${step.sessionId} waits for approval of ${toolName}`;
  step.raise(attentionId(approvalId), 'approval', `approval/${approvalId}`, summary);
  step.record('approval_requested', {approvalId, toolCallId, toolName, expiresAt, content, claim});
  step.record('turn_checkpointed', {nextAction: 'wait_for_approval'});
  return undefined;
}

function grantFor(step: Step, {approvalId, claim}: Pending): Grant {
  const grantId = `approval:${approvalId}`;
  const grantee = {kind: 'session', id: step.sessionId};
  const scope = describeClaim(claim);
  step.kernel({type: 'grant_authority', authority_grant_id: grantId, grantee, action_class: 'tool', scope});
  return {grantId, profileId: step.session.branch.config.profileId, claim};
}

/** Settles the pending approval, if there is one and, where an id is given, it is that one. */
export function settle(step: Step, verdict: Verdict, only?: string): void {
  const {pending} = step.run;
  if (!pending || (only !== undefined && only !== pending.approvalId)) return;
  const {approvalId, toolCallId} = pending;
  const {decision, reason, unasked} = verdict;
  const denied = decision === 'deny';
  writeReceipt(step, approvalId, verdict);
  const grant = decision === 'allow_session' ? grantFor(step, pending) : undefined;
  step.unlessDone({type: 'resolve_attention', attention_item_id: attentionId(approvalId), resolution: decision});
  flip(step, approvalId, 'blocked', 'running');
  step.record('approval_resolved', {approvalId, decision, reason, grant, unasked});
  settleCall(
    step,
    toolCallId,
    denied ? {code: 'approval_denied', message: `Denied: ${reason}`.slice(0, 1024).toWellFormed()} : undefined,
  );
}

/** A client's answer. The first one wins. */
export function answer(step: Step, approvalId: string, decision: DecisionType, reason?: string): void {
  const approval = step.books.get('approval', approvalId)?.body;
  if (approval?.sessionId !== step.sessionId) {
    throw new Refusal('not_found', `approvalId ${approvalId} names no approval of session ${step.sessionId}`);
  }
  const pending = step.session.run?.pending;
  // A paused owner has not yet denied an approval that is past its time.
  if (pending?.approvalId !== approvalId || pending.expiresAt <= step.books.now) {
    const settled = approval.decision ?? 'deny';
    throw new Refusal('approval_resolved', `approval ${approvalId} is already decided: ${settled}`, {
      decision: settled,
    });
  }
  settle(step, {decision, by: step.signer.actor, reason: reason ?? `a client answered ${decision}`});
}
