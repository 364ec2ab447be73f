import type {RunError} from '../../contract/settings.js';
import type {GateSpec} from '../../contract/work.js';

export interface GateResult {
  kind: string;
  verdict: 'pass' | 'fail';
  logRef: string;
}

/** One run of a lane. A run that was cut off by something other than the work shares its round with the next. */
export interface Try {
  attemptId: string;
  round: number;
  headSha?: string;
  /** Set once every gate has been decided. */
  gates?: GateResult[];
  /** A failure before or after the run: of the worktree, the set-up or the commit. */
  error?: RunError;
}

/** One profile's work on a job. */
export interface Lane {
  profileId: string;
  sessionId: string;
  /** Its kernel row has the session's id. */
  worktree?: {path: string; branch: string};
  /** The latest lease on the worktree, and the latest gate that was opened. */
  leaseId?: string;
  gateId?: string;
  /** The worktree exists, and `setup` has passed. */
  ready?: true;
  tries: Try[];
  /** `parked` waits for the job to be sent again. */
  outcome?: 'passed' | 'failed' | 'parked';
}

export interface JobSpec {
  cwd: string;
  /** The address of the prompt. */
  content: string;
  rounds: number;
  setup?: string;
  gates: GateSpec[];
  repository?: {root: string; baseSha: string; dirty: boolean};
}

export type JobState = 'working' | 'input_required' | 'completed' | 'failed' | 'canceled';

export interface Job extends JobSpec {
  taskId: string;
  state: JobState;
  /** The daemon that drives it, while it is working. */
  owner?: string;
  canceling?: true;
  lanes: Lane[];
  createdAt: string;
  updatedAt: string;
}

export interface JobFacts {
  job_created: JobSpec & {owner: string; lanes: Lane[]};
  job_resumed: {owner: string};
  job_canceling: object;
  lane_changed: {index: number; change: Partial<Lane>};
  /** It replaces the lane's last try if that has the same attempt. */
  lane_tried: {index: number; try: Try};
  job_settled: {state: Exclude<JobState, 'working'>};
}
