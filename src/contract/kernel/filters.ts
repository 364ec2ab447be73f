import {type} from 'arktype';
import type {RowKeys} from '../log.js';
import {type Infer, lazy} from '../schema.js';
import type {ProjectionKind} from './projections.js';

export const Where = lazy(() =>
  type({
    '+': 'reject',
    'project?': 'string',
    'project_id?': 'string',
    'state?': 'string',
    'verdict?': 'string',
    'unresolved?': 'boolean',
    'open?': 'boolean',
    'task_id?': 'string',
    'attempt_id?': 'string',
    'parent_id?': 'string',
    'lease_id?': 'string',
    'worktree_lease_id?': 'string',
    'reply_to?': 'string',
    'recipient?': 'string',
    'target?': 'string',
    'subject_id?': 'string',
    'subject_ref?': 'string',
    'scope?': 'string',
    'holder?': 'string',
    'kind?': 'string',
    'action?': 'string',
    'action_class?': 'string',
  }),
);
export type Where = Infer<typeof Where>;

export type Filters = {[Field in keyof Where]?: keyof RowKeys | 'project'};

/** Every row belongs to the project of the event that made it. */
export const commonFilters: Filters = {project: 'project', project_id: 'project'};

/** The fields that each projection can be filtered by, and the index that holds each. */
export const filters: Record<ProjectionKind, Filters> = {
  task: {state: 'state'},
  attempt: {state: 'state', task_id: 'parent', worktree_lease_id: 'peer'},
  engine_session: {open: 'state', attempt_id: 'parent'},
  message: {state: 'state', reply_to: 'parent', recipient: 'peer'},
  command: {state: 'state', target: 'parent'},
  gate: {verdict: 'state', attempt_id: 'parent'},
  authority_grant: {open: 'state', scope: 'parent', action_class: 'peer'},
  receipt: {subject_id: 'parent', action: 'peer'},
  evidence: {kind: 'peer'},
  attention_item: {unresolved: 'state', open: 'state', subject_ref: 'parent', kind: 'peer'},
  worktree: {open: 'state', lease_id: 'parent'},
  lease: {state: 'state', scope: 'parent', holder: 'peer'},
  dispatch_node: {state: 'state', parent_id: 'parent', attempt_id: 'peer'},
  orchestrator_checkpoint: {},
  ingested_record: {kind: 'peer'},
};

/** The `state` key of a row that is no longer `open`. */
export const closedStates: {[Kind in ProjectionKind]?: string} = {
  engine_session: 'closed',
  authority_grant: 'revoked',
  attention_item: 'resolved',
  worktree: 'released',
};
