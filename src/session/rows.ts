// The rows that session and job facts keep up to date. They hold no content, only its address, so that pruning or
// shredding a blob removes the last copy.
import type {Cost, DecisionType} from '../contract/agent/content.js';
import type {RunStatus} from '../contract/agent/events.js';
import type {ApprovalMode, Settings} from '../contract/config.js';
import type {Effort, ModelRef, RunError, Usage} from '../contract/settings.js';
import type {Job} from './job/rows.js';

export interface Configuration {
  profileId: string;
  approvals: ApprovalMode;
  model?: ModelRef;
  reasoningEffort?: Effort;
}

/** Where an engine keeps its own copy of a branch's context. */
export interface Native {
  engine: string;
  session: string;
  forkAt?: string;
  /** What the engine has reported that session to cost so far. */
  dollars?: number;
  /** For a fork: what the session that it is made from had cost by then, later turns included. */
  parentDollars?: number;
  /** The engine has not heard the messages from this record on. */
  unheardFrom?: number;
}

/** Record numbers, both inclusive. */
export type Span = [from: number, to: number];

export interface Branch {
  branchId: string;
  sourceBranchId?: string;
  /** The number of the record that made it. */
  madeAt: number;
  fromRecordId: string;
  leafRecordId: string;
  /** Its history. While it is active, the last span ends at the session's newest record. */
  spans: Span[];
  /** The record of the latest summary, which stands for everything before it. */
  contextFrom: number;
  lastMessageId?: string;
  config: Configuration;
  native?: Native;
}

/** What a fork needs to know of a message. */
export interface MessagePlace {
  record: number;
  recordId: string;
  previous?: string;
  contextFrom: number;
  config: Configuration;
  /** The calls that had no result at that point. */
  open: string[];
  summary?: true;
  /** Set on the last message of a turn, by engines that fork there. */
  native?: Native;
}

export interface Queued {
  kind: 'steer' | 'follow_up';
  messageId: string;
  timestamp: string;
  content: string;
  /** The run that it is meant for. A run that is stopping takes no more, so this may name its successor. */
  runId: string;
  commandId?: string;
  /** The kernel message that it came from. */
  mailId?: string;
}

export interface OpenCall {
  toolCallId: string;
  toolName: string;
  phase: 'requested' | 'asked' | 'started';
}

/** What a call would touch. A grant of one claim covers the claims that `covers` says. */
export interface Claim {
  tool: string;
  /** The digest of a command line or an input, which must match exactly. */
  exact?: string;
  paths?: string[];
}

export interface Grant {
  grantId: string;
  profileId: string;
  claim: Claim;
}

export interface Pending {
  approvalId: string;
  toolCallId: string;
  toolName: string;
  expiresAt: string;
  content: string;
  claim: Claim;
}

export interface Spend {
  usage?: Usage;
  dollars?: number;
  toolCalls: number;
  wallMs: number;
}

/** A kernel command of kind `stop_attempt`. */
export interface StopOrder {
  orderId: string;
  targets: string[];
}

export interface Run {
  runId: string;
  turnId: string;
  attemptId: string;
  /** The daemon that drives it. */
  owner: string;
  firstRecord: number;
  calls: OpenCall[];
  pending?: Pending;
  stop?: RunError;
  /** The run that the messages sent since the stop are waiting for. */
  successor?: string;
  orders: StopOrder[];
  /** The kernel messages that the current turn delivered. */
  mail: string[];
  spent: Spend;
  /** The last assistant message that has text, after any that it goes on from. */
  answer?: string[];
  deniedUnasked?: true;
}

export interface RunResult {
  runId: string;
  attemptId: string;
  status: RunStatus;
  usage?: Usage;
  cost?: Cost;
  error?: RunError;
  answer?: string[];
  deniedUnasked?: true;
}

export interface Compaction {
  summaryMessageId: string;
  compactedThroughMessageId: string;
}

/** An attempt that a session runs or ran. */
export interface Supervised {
  sessionId: string;
  runId: string;
  compaction?: Compaction;
  result?: RunResult;
  spent?: Spend;
  diffRef?: string;
}

export interface Session {
  sessionId: string;
  cwd: string;
  title?: string;
  taskId: string;
  createdAt: string;
  updatedAt: string;
  firstRecordId: string;
  /** How many records it has. */
  records: number;
  branch: Branch;
  queue: Queued[];
  run?: Run;
  lastRun?: RunResult;
  plan?: string;
  context?: {used: number; size: number};
  seeded?: true;
}

export interface Approval {
  sessionId: string;
  decision?: DecisionType;
}

/** Model and effort are part of a branch's configuration. An MCP server is kept without its secrets' values. */
export type Overrides = Omit<Settings, 'model' | 'reasoningEffort'>;

export interface SessionBodies {
  session: Session;
  session_overrides: Overrides;
  session_grants: Grant[];
  /** The branches that are not active, by `within`. */
  session_branch: Branch;
  /** By `within`. */
  session_message: MessagePlace;
  /** A call whose outcome was never learned. */
  interrupted_call: {sessionId: string};
  approval: Approval;
  /** By attempt id. */
  supervised: Supervised;
  /** By command id. */
  agent_command: {sessionId: string; digest: string; result: unknown};
  job: Job;
}

/** Callers choose message and branch ids, so they are unique only within a session. */
export const within = (sessionId: string, id: string): string => `${sessionId}/${id}`;

export const statusOf = ({run}: Session): 'idle' | 'running' | 'waiting' =>
  run ? (run.pending ? 'waiting' : 'running') : 'idle';
