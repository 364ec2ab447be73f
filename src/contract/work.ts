import {type} from 'arktype';
import {Cost, Id, line, maxTextBlockBytes, Timestamp, text} from './agent/content.js';
import {Settings} from './config.js';
import {form} from './form.js';
import type {MethodTable} from './method.js';
import {type Infer, lazy} from './schema.js';
import {ProfileId, RunError, Usage} from './settings.js';

const JobState = lazy(() => type("'submitted' | 'working' | 'input_required' | 'completed' | 'failed' | 'canceled'"));

const ShellCommand = lazy(() => text(64 * 1024));

export const GateSpec = lazy(() =>
  type({'+': 'reject', kind: line(256), command: ShellCommand(), 'timeoutMs?': '1 <= number.integer <= 2147483647'}),
);
export type GateSpec = Infer<typeof GateSpec>;

export const JobRequest = form(() =>
  Settings().merge({
    prompt: text(maxTextBlockBytes),
    'profiles?': ProfileId().array().atLeastLength(1).atMostLength(64),
    'cwd?': 'string > 0',
    'taskId?': line(256),
    'title?': line(256),
    'trackerRef?': line(1024),
    'worktree?': 'boolean',
    'base?': line(1024),
    'setup?': ShellCommand(),
    'gates?': GateSpec().array().atMostLength(64),
    'rounds?': '1 <= number.integer <= 1000',
  }),
);
export type JobRequest = Infer<typeof JobRequest>;

export const JobAttempt = lazy(() =>
  type({
    attemptId: 'string',
    sessionId: Id(),
    profileId: ProfileId(),
    round: 'number.integer >= 1',
    state:
      "'queued' | 'leased' | 'starting' | 'running' | 'blocked' | 'canceling' | 'canceled' | 'succeeded' | 'failed' | 'unknown'",
    'error?': RunError(),
    'worktree?': 'string',
    'branch?': 'string',
    'headSha?': 'string',
    'diffRef?': 'string',
    gates: type({kind: 'string', verdict: "'pending' | 'pass' | 'fail' | 'partial'", 'logRef?': 'string'}).array(),
    'usage?': Usage(),
    'cost?': Cost(),
  }),
);
export type JobAttempt = Infer<typeof JobAttempt>;

export const Job = lazy(() =>
  type({
    taskId: 'string',
    state: JobState(),
    'title?': 'string',
    cwd: 'string',
    createdAt: Timestamp(),
    updatedAt: Timestamp(),
    'text?': 'string',
    'deniedUnasked?': 'boolean',
    'usage?': Usage(),
    'cost?': Cost(),
    attempts: JobAttempt().array(),
  }),
);
export type Job = Infer<typeof Job>;

const OneJob = form(() => type({taskId: 'string > 0'}));

export const workMethods = {
  'work/run': {
    kind: 'command',
    summary:
      'Starts a job and follows its sessions. The same `taskId` again returns it, or resumes it if it waits for input.',
    params: JobRequest,
    result: lazy(() =>
      type({
        taskId: 'string',
        sessions: type({profileId: ProfileId(), sessionId: Id()}).array(),
        'uncommittedLeftOut?': 'boolean',
      }),
    ),
  },
  'work/get': {kind: 'read', summary: 'A job as it stands now.', params: OneJob, result: Job},
  'work/wait': {kind: 'wait', summary: 'A job, once it is no longer working.', params: OneJob, result: Job},
  'work/list': {
    kind: 'read',
    summary: 'A page of jobs, newest first.',
    params: form(() =>
      type({'state?': JobState(), 'since?': 'string.date.iso', 'cursor?': 'string', 'limit?': 'number.integer >= 1'}),
    ),
    result: lazy(() => type({tasks: Job().array(), 'nextCursor?': 'string'})),
  },
  'work/cancel': {
    kind: 'command',
    summary: 'Stops a job, its runs and its gates. Its worktrees stay.',
    params: OneJob,
    result: lazy(() => type({})),
  },
} satisfies MethodTable;
