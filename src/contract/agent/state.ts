import {type} from 'arktype';
import {approvalModes} from '../config.js';
import {type Infer, lazy} from '../schema.js';
import {Effort, ModelRef, ProfileId} from '../settings.js';
import {Count, Id, Timestamp, ToolName} from './content.js';
import {ApprovalRequest, RunEnd} from './events.js';

/** Without `oldText` the file is new, or only `patch`, a unified diff, is known. */
export const FileDiff = lazy(() =>
  type({path: 'string', 'oldText?': 'string', 'newText?': 'string', 'patch?': 'string'}),
);
export type FileDiff = Infer<typeof FileDiff>;

const ToolEffect = lazy(() =>
  type({
    kind: "'read' | 'edit' | 'delete' | 'move' | 'search' | 'execute' | 'think' | 'fetch' | 'other'",
    'title?': 'string',
    'command?': 'string',
    locations: 'string[]',
    diffs: FileDiff().array(),
  }),
);

/** What a tool call's events and records carry in `metadata["dev.roundhouse"]`. `name` is the engine's own. */
export const ToolDetails = lazy(() => ToolEffect().merge({name: 'string'}));
export type ToolDetails = Infer<typeof ToolDetails>;

export const PendingApproval = lazy(() =>
  ApprovalRequest().merge({toolName: ToolName(), arguments: 'Record<string, unknown>'}).merge(ToolEffect()),
);
export type PendingApproval = Infer<typeof PendingApproval>;

export const QueuedMessage = lazy(() => type({kind: "'steer' | 'follow_up'", messageId: Id(), text: 'string'}));
export type QueuedMessage = Infer<typeof QueuedMessage>;

export const PlanEntry = lazy(() =>
  type({content: 'string', status: "'pending' | 'in_progress' | 'completed'", 'priority?': 'string'}),
);
export type PlanEntry = Infer<typeof PlanEntry>;

/** `deniedUnasked`: an approval was denied because nobody could be asked. */
export const LastRun = lazy(() =>
  RunEnd().merge({runId: Id(), attemptId: 'string', 'text?': 'string', 'deniedUnasked?': 'boolean'}),
);
export type LastRun = Infer<typeof LastRun>;

export const SessionStatus = lazy(() => type("'idle' | 'running' | 'waiting'"));
export type SessionStatus = Infer<typeof SessionStatus>;

export const SessionState = lazy(() =>
  type({
    sessionId: Id(),
    'title?': 'string',
    profileId: ProfileId(),
    'model?': ModelRef(),
    'reasoningEffort?': Effort(),
    approvals: type.enumerated(...approvalModes),
    cwd: 'string',
    taskId: 'string',
    activeBranchId: Id(),
    createdAt: Timestamp(),
    updatedAt: Timestamp(),
    status: SessionStatus(),
    'runId?': Id(),
    'pendingApproval?': PendingApproval(),
    queued: QueuedMessage().array(),
    'plan?': PlanEntry().array(),
    'context?': {used: Count(), size: Count()},
    'seeded?': 'boolean',
    'lastRun?': LastRun(),
  }),
);
export type SessionState = Infer<typeof SessionState>;
