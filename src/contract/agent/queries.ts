import {type} from 'arktype';
import {Settings} from '../config.js';
import {form} from '../form.js';
import type {MethodTable} from '../method.js';
import {U64} from '../numbers.js';
import {type Infer, lazy} from '../schema.js';
import {ModelInfo, ProfileId, Protocol} from '../settings.js';
import {Count, Id, Message} from './content.js';
import {AgentRecord} from './records.js';
import {SessionState, SessionStatus} from './state.js';

/** The id may be left out on a connection that has created exactly one session. */
export const InSession = lazy(() => type({'sessionId?': Id()}));

const Limit = lazy(() => type('number.integer >= 1'));
const AfterSequence = lazy(() => InSession().merge({'afterSequence?': U64().as<string>().or(Count())}));

export const Branch = lazy(() =>
  type({branchId: Id(), 'sourceBranchId?': Id(), fromRecordId: Id(), leafRecordId: Id(), active: 'boolean'}),
);
export type Branch = Infer<typeof Branch>;

/** `missing` says why an engine is not `available`, and `install` is the command that gets it, if one is known. */
export const EngineInfo = lazy(() =>
  type({
    id: 'string',
    protocol: Protocol(),
    available: 'boolean',
    'version?': 'string',
    'missing?': 'string',
    'install?': 'string',
    native: 'string[]',
  }),
);
export type EngineInfo = Infer<typeof EngineInfo>;

export const agentQueries = {
  'agent/state': {
    kind: 'read',
    summary: 'The state of a session now.',
    params: form(InSession),
    result: SessionState,
  },
  'agent/wait': {
    kind: 'wait',
    summary: 'The state of a session, once it is idle.',
    params: form(InSession),
    result: SessionState,
  },
  'agent/messages': {
    kind: 'read',
    summary: 'A page of the active branch, oldest first.',
    params: form(() => InSession().merge({'cursor?': 'string', 'limit?': Limit()})),
    result: lazy(() => type({messages: Message().array(), 'nextCursor?': 'string'})),
  },
  'agent/records': {
    kind: 'read',
    summary: 'A page of the records of every branch, from the start unless `afterSequence` is given.',
    params: form(() => AfterSequence().merge({'limit?': Limit()})),
    result: lazy(() => type({records: AgentRecord().array(), hasMore: 'boolean'})),
  },
  'agent/subscribe': {
    kind: 'read',
    summary:
      'Follows a session: the records after `afterSequence`, if given, then live. `partial` is the text in flight.',
    params: form(AfterSequence),
    result: lazy(() =>
      type({state: SessionState(), 'partial?': {messageId: Id(), text: 'string', 'thinking?': 'string'}}),
    ),
  },
  'agent/unsubscribe': {
    kind: 'read',
    summary: 'Stops following a session.',
    params: form(InSession),
    result: lazy(() => type({})),
  },
  'agent/sessions': {
    kind: 'read',
    summary: 'A page of sessions, newest first. `watch` also sends `agent/session` on each later change.',
    params: form(() =>
      type({
        'cwd?': 'string > 0',
        'status?': SessionStatus(),
        'cursor?': 'string',
        'limit?': Limit(),
        'watch?': 'boolean',
      }),
    ),
    result: lazy(() => type({sessions: SessionState().array(), 'nextCursor?': 'string'})),
  },
  'agent/tree': {
    kind: 'read',
    summary: 'The branches of a session.',
    params: form(InSession),
    result: lazy(() => type({sessionId: Id(), activeBranchId: Id(), branches: Branch().array()})),
  },
  'agent/models': {
    kind: 'wait',
    summary: "The models that a session's or a profile's engine offers. The engine may be started to ask it.",
    params: form(() => InSession().merge({'profileId?': ProfileId()})),
    result: lazy(() => type({models: ModelInfo().array()})),
  },
  'engine/list': {
    kind: 'wait',
    summary: 'The engines, whether each is installed and which commands it does natively, and the profiles.',
    params: form(() =>
      type({'versions?': type('boolean').describe('false to skip asking each engine, which takes seconds')}),
    ),
    result: lazy(() =>
      type({
        engines: EngineInfo().array(),
        profiles: Settings().merge({id: 'string', engine: 'string'}).array(),
        'defaultProfile?': 'string',
      }),
    ),
  },
} satisfies MethodTable;
