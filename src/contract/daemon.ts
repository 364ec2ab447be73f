import {type} from 'arktype';
import manifest from '../../package.json' with {type: 'json'};
import {Actor, ProjectId} from './kernel/values.js';
import type {MethodTable} from './method.js';
import {lazy} from './schema.js';

export const version: string = manifest.version;

/** It rises only when a client written for the last one would break. */
export const protocolVersion = 1;

export const daemonMethods = {
  initialize: {
    kind: 'command',
    summary: 'Optional. Sets the default actor and project of this connection. Fields of other protocols are ignored.',
    params: lazy(() =>
      type({
        'client?': type('unknown').describe('who is calling, for example {name, version}'),
        'actor?': Actor(),
        'attended?': type('boolean').describe('false if nobody can answer, so that approvals are denied at once'),
        'project_id?': ProjectId(),
      }),
    ),
    result: lazy(() =>
      type({
        name: 'string',
        version: 'string',
        protocol_version: 'number.integer',
        pid: 'number.integer',
        store: 'string',
        limits: 'Record<string, number>',
        capabilities: {methods: 'string[]', notifications: 'string[]', shared: 'boolean'},
      }),
    ),
  },
  'daemon/stop': {
    kind: 'read',
    summary:
      'Stops the daemon after this reply, as SIGTERM does: its runs are aborted and every client is disconnected.',
    params: lazy(() => type({'+': 'reject'})),
    result: lazy(() => type({})),
  },
} satisfies MethodTable;
