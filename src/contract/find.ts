import {type} from 'arktype';
import {form} from './form.js';
import type {MethodTable} from './method.js';
import {type Infer, lazy} from './schema.js';

export const maxMatches = 10;

/** A `job` is a task that `work/run` made. `sessionIds` are the sessions that work on it, or the one it belongs to. */
export const Match = lazy(() =>
  type({kind: "'job' | 'task' | 'session' | 'approval' | 'attempt'", id: 'string', sessionIds: 'string[]'}),
);
export type Match = Infer<typeof Match>;

export const findMethods = {
  'ledger/find': {
    kind: 'read',
    summary: `The task, session or approval with this id; failing that, up to ${maxMatches} whose ids end with it; failing that, attempts likewise.`,
    params: form(() => type({id: 'string > 0'})),
    result: lazy(() => type({matches: Match().array()})),
  },
} satisfies MethodTable;
