// The assistant's messages and tool calls, in the order that the record contract allows.
import type {AssistantBlock, InputBlock, ToolFailure} from '../contract/agent/content.js';
import type {FileDiff} from '../contract/agent/state.js';
import type {CallContent} from './facts.js';
import type {OpenCall} from './rows.js';
import type {Step} from './step.js';

export interface Speech {
  messageId: string;
  blocks: AssistantBlock[];
  /** It goes on from a message that was cut for its size. */
  continues: boolean;
}

export interface DeclaredCall extends CallContent {
  toolCallId: string;
  toolName: string;
  providerCallId?: string;
}

export interface CallResult {
  content: InputBlock[];
  diffs?: FileDiff[];
  error?: ToolFailure;
}

export const openCall = (step: Step, toolCallId: string): OpenCall | undefined =>
  step.run.calls.find(call => call.toolCallId === toolCallId);

export function commitSpeech(step: Step, {messageId: id, blocks, continues}: Speech, stopReason: string): void {
  const call = blocks.find(block => block.type === 'tool_call');
  step.record('message_committed', {
    message: {type: 'assistant', id, timestamp: step.books.now, stopReason},
    content: step.json({content: blocks}),
    answers: blocks.some(block => block.type === 'text') ? (continues ? 'further' : 'anew') : undefined,
    declares: call && {toolCallId: call.toolCallId, toolName: call.toolName},
  });
}

/** The call ends the message that leads up to it. */
export function declareCall(step: Step, speech: Speech, call: DeclaredCall): void {
  const {toolCallId, toolName, providerCallId, details} = call;
  const block = {type: 'tool_call', toolCallId, providerCallId, toolName, arguments: call.arguments} as const;
  commitSpeech(step, {...speech, blocks: [...speech.blocks, block]}, 'tool_use');
  step.record('tool_call_requested', {toolCallId, toolName, content: step.json({arguments: call.arguments, details})});
}

/** A call that was never asked about is on record as observed: allowed, with no approval to name. */
function observe(step: Step, {toolCallId, phase}: OpenCall): void {
  if (phase !== 'requested') return;
  step.record('policy_decision_recorded', {toolCallId, decision: 'allow'});
  step.record('tool_execution_started', {toolCallId});
}

function commitResult(step: Step, {toolCallId, toolName}: OpenCall, {content: blocks, diffs, error}: CallResult): void {
  const outcome = {toolCallId, isError: error !== undefined, error};
  const content = step.json({content: blocks});
  step.record('tool_execution_finished', {...outcome, content: diffs ? step.json({content: blocks, diffs}) : content});
  const message = {type: 'tool_result', id: step.newId(), timestamp: step.books.now, toolName, ...outcome} as const;
  step.record('message_committed', {message, content});
}

export function finishCall(step: Step, toolCallId: string, result: CallResult): void {
  const call = openCall(step, toolCallId);
  if (!call) return;
  observe(step, call);
  commitResult(step, call, result);
}

/** Starts a call that was allowed, or gives one that was denied its failed result. */
export function settleCall(step: Step, toolCallId: string, denial?: ToolFailure): void {
  const call = openCall(step, toolCallId);
  if (!call) return;
  if (denial) commitResult(step, call, {content: [{type: 'text', text: denial.message}], error: denial});
  else step.record('tool_execution_started', {toolCallId});
}

export function interruptCalls(step: Step, reason: string): void {
  for (const call of step.run.calls) {
    observe(step, call);
    step.record('tool_execution_interrupted', {toolCallId: call.toolCallId, reason});
  }
}
