import {type} from 'arktype';
import {Settings} from '../config.js';
import {form} from '../form.js';
import type {MethodTable, NotificationTable} from '../method.js';
import {type Infer, lazy} from '../schema.js';
import {Effort, McpServer, ModelRef, ProfileId, RunError} from '../settings.js';
import {CommandEnvelope} from './commands.js';
import {
  CommandText,
  Decision,
  DecisionType,
  Id,
  line,
  Metadata,
  maxBlocks,
  maxTextBlockBytes,
  Note,
  text,
  UserMessage,
} from './content.js';
import {AgentEvent, RunStatus} from './events.js';
import {agentQueries, InSession} from './queries.js';
import {AgentRecord} from './records.js';
import {QueuedMessage, SessionState} from './state.js';

/** A file to read, relative to the session's directory, or its content in Base64. */
export const Attachment = lazy(() =>
  type.or(
    {'+': 'reject', path: 'string > 0'},
    {'+': 'reject', name: 'string > 0', mimeType: 'string > 0', data: 'string.base64'},
  ),
);
export type Attachment = Infer<typeof Attachment>;

const Command = lazy(() => InSession().merge({'commandId?': Id()}));

const Input = lazy(() =>
  Command().merge({
    'message?': UserMessage(),
    'text?': text(maxTextBlockBytes),
    'attachments?': Attachment().array().lessThanLength(maxBlocks),
    'mcpServers?': McpServer().array(),
  }),
);

const oneInput = (input: Infer<typeof Input>, context: {mustBe(expected: string): false}): boolean =>
  (input.message === undefined) === (input.text !== undefined || Boolean(input.attachments?.length)) ||
  context.mustBe('given either a message, or text and attachments');

export const Configuration = lazy(() =>
  type({
    profileId: ProfileId(),
    'model?': ModelRef(),
    'reasoningEffort?': Effort(),
    'requestedReasoningEffort?': Effort(),
  }),
);
export type Configuration = Infer<typeof Configuration>;

const Queued = lazy(() => type({runId: Id(), messageId: Id()}));

const shortForm = {kind: 'command', invalid: 'invalid_command'} as const;

export const agentCommands = {
  'agent/submit': {
    kind: 'command',
    summary: 'Takes a whole Tea command envelope. The result is that of the short form of its `type`.',
    params: CommandEnvelope,
    result: lazy(() => type('Record<string, unknown>')),
    decodesItself: true,
  },
  'agent/create_session': {
    ...shortForm,
    summary: "Makes a session, by default on the default profile and in the client's directory. No engine starts yet.",
    params: form(() =>
      Settings().merge({
        'commandId?': Id(),
        'profileId?': ProfileId(),
        'cwd?': 'string > 0',
        'title?': line(256),
        'metadata?': Metadata(),
      }),
    ),
    result: lazy(() => type({sessionId: Id()})),
  },
  'agent/prompt': {
    ...shortForm,
    summary: 'Starts a run on an idle session. `attemptId` names a queued attempt of your own to run as.',
    params: form(() => Input().merge({'attemptId?': 'string > 0'}).narrow(oneInput)),
    result: lazy(() => type({runId: Id(), attemptId: 'string'})),
  },
  'agent/steer': {
    ...shortForm,
    summary: 'Gives the engine more text during the current turn.',
    params: form(() => Command().merge({text: CommandText()})),
    result: Queued,
  },
  'agent/follow_up': {
    ...shortForm,
    summary: 'Queues a message for the end of the current turn, or starts a run if the session is idle.',
    params: form(() => Input().narrow(oneInput)),
    result: Queued,
  },
  'agent/abort': {
    ...shortForm,
    summary: 'Stops the run (only the one named, if `runId` is given) and drops the undelivered messages.',
    params: form(() => Command().merge({'runId?': Id()})),
    result: lazy(() => type({'runId?': Id(), dropped: QueuedMessage().array()})),
  },
  'agent/resolve_approval': {
    ...shortForm,
    summary: 'Answers the pending approval. The first answer wins.',
    params: form(() => Command().merge({approvalId: Id(), decision: Decision().or(DecisionType()), 'reason?': Note()})),
    result: lazy(() => type({})),
  },
  'agent/set_model': {
    ...shortForm,
    summary: 'Chooses the model for the next run.',
    params: form(() => Command().merge({model: ModelRef()})),
    result: Configuration,
  },
  'agent/set_reasoning_effort': {
    ...shortForm,
    summary: 'Chooses the effort for the next run. A level that the model lacks becomes the nearest that it has.',
    params: form(() => Command().merge({reasoningEffort: Effort()})),
    result: Configuration,
  },
  'agent/set_profile': {
    ...shortForm,
    summary: "Moves the session to another profile, and to that profile's engine and model.",
    params: form(() => Command().merge({profileId: ProfileId()})),
    result: Configuration,
  },
  'agent/compact_session': {
    ...shortForm,
    summary: 'Replaces the context with a summary, as a run that can be aborted. Replies when that run has ended.',
    params: form(() => Command().merge({'instruction?': CommandText()})),
    result: lazy(() =>
      type({
        runId: Id(),
        status: RunStatus(),
        'error?': RunError(),
        'summaryMessageId?': Id(),
        'compactedThroughMessageId?': Id(),
      }),
    ),
  },
  'agent/fork_session': {
    ...shortForm,
    summary:
      'Starts a branch that ends with one message, or just before it, and makes it active. Files stay as they are.',
    params: form(() =>
      Command()
        .merge({'fromMessageId?': Id(), 'beforeMessageId?': Id(), 'branchId?': Id()})
        .narrow(
          ({fromMessageId, beforeMessageId}, context) =>
            (fromMessageId === undefined) !== (beforeMessageId === undefined) ||
            context.mustBe('given either fromMessageId or beforeMessageId'),
        ),
    ),
    result: lazy(() => type({branchId: Id()})),
  },
  'agent/switch_branch': {
    kind: 'command',
    summary: 'Makes an earlier branch the active one.',
    params: form(() => Command().merge({branchId: Id()})),
    result: lazy(() => type({branchId: Id()})),
  },
  'agent/rename': {
    kind: 'command',
    summary: 'Sets the title, or clears it if none is given.',
    params: form(() => Command().merge({'title?': line(256)})),
    result: lazy(() => type({})),
  },
  'agent/close': {
    kind: 'command',
    summary: "Stops an idle session's engine process. The next prompt resumes it.",
    params: form(InSession),
    result: lazy(() => type({})),
  },
} satisfies MethodTable;

export const agentMethods = {...agentCommands, ...agentQueries} satisfies MethodTable;

export const agentNotifications = {
  'agent/event': {summary: 'Something happened in a session that this connection follows.', params: AgentEvent},
  'agent/record': {summary: 'A record was committed to a session that this connection follows.', params: AgentRecord},
  'agent/session': {summary: 'A session changed. Sent after `agent/sessions` with `watch`.', params: SessionState},
} satisfies NotificationTable;
