// Gives a task to an engine in a worktree of its own, for up to three rounds, until a command passes.
// Usage: npx tsx harness.ts PROFILE GATE PROMPT
import {type PendingApproval, start} from 'roundhouse';

const [profile = 'claude', gate = 'npm test', prompt = 'Make the tests pass.'] = process.argv.slice(2);

/** The harness's policy: reads, edits and the gate's own command. Each answer gets a receipt. */
const isAllowed = ({kind, command}: PendingApproval): boolean =>
  ['read', 'search', 'edit'].includes(kind) || command === gate;

const client = start();

async function answerApprovals(): Promise<void> {
  for await (const {type, sessionId} of client.events()) {
    if (type !== 'approval_requested') continue;
    const {pendingApproval: approval} = await client.call('agent/state', {sessionId});
    if (!approval) continue;
    const decision = isAllowed(approval) ? 'allow_once' : 'deny';
    console.log(`${decision}: ${approval.command ?? approval.kind}`);
    await client.call('agent/resolve_approval', {sessionId, approvalId: approval.approvalId, decision});
  }
}

async function runJob(): Promise<void> {
  const {taskId} = await client.call('work/run', {
    prompt,
    profiles: [profile],
    worktree: true,
    gates: [{kind: 'test', command: gate}],
    rounds: 3,
    budget: {max_tool_calls: 200},
  });
  const {state, attempts} = await client.call('work/wait', {taskId});
  console.log(`${state} after ${attempts.length} round(s), on branch ${attempts.at(-1)?.branch}`);
  process.exitCode = state === 'completed' ? 0 : 1;
}

await Promise.all([answerApprovals(), runJob().finally(() => client.close())]);
