import {type} from 'arktype';
import {Refusal} from '../errors.js';
import {isObject} from '../object.js';
import {decode, type Infer, lazy} from '../schema.js';
import {Effort, ModelRef, ProfileId} from '../settings.js';
import {CommandText, Decision, Id, Metadata, Timestamp, UserMessage, Version} from './content.js';

export const protocolVersion = '1.0';

export const commandPayloads = {
  create_session: lazy(() => type({'+': 'delete', profileId: ProfileId(), 'metadata?': Metadata()})),
  prompt: lazy(() => type({'+': 'delete', message: UserMessage()})),
  steer: lazy(() => type({'+': 'delete', text: CommandText()})),
  follow_up: lazy(() => type({'+': 'delete', message: UserMessage()})),
  abort: lazy(() => type({'+': 'delete'})),
  resolve_approval: lazy(() => type({'+': 'delete', approvalId: Id(), decision: Decision()})),
  set_model: lazy(() => type({'+': 'delete', model: ModelRef()})),
  set_reasoning_effort: lazy(() => type({'+': 'delete', reasoningEffort: Effort()})),
  set_profile: lazy(() => type({'+': 'delete', profileId: ProfileId()})),
  compact_session: lazy(() => type({'+': 'delete', 'instruction?': CommandText()})),
  fork_session: lazy(() => type({'+': 'delete', fromMessageId: Id(), branchId: Id()})),
};

export type AgentCommandType = keyof typeof commandPayloads;
export type CommandPayloads = {[T in AgentCommandType]: Infer<(typeof commandPayloads)[T]>};

export type AgentCommand<Types extends AgentCommandType = AgentCommandType> = {
  [T in Types]: {
    protocolVersion: string;
    type: T;
    commandId: Id;
    timestamp: Timestamp;
    payload: CommandPayloads[T];
  } & (T extends 'create_session' ? {sessionId?: undefined} : {sessionId: Id});
}[Types];

const Versioned = lazy(() => type({protocolVersion: Version()}));
const Typed = lazy(() => type({type: /^[a-z0-9_]{1,128}$/}));

export const CommandEnvelope = lazy(() =>
  type({
    '+': 'delete',
    protocolVersion: Version(),
    type: type.enumerated(...Object.keys(commandPayloads)),
    commandId: Id(),
    'sessionId?': Id(),
    timestamp: Timestamp(),
    payload: type('Record<string, unknown>').narrow((value, context) => isObject(value) || context.mustBe('an object')),
  }),
);

const supported = (more: Record<string, string>): Record<string, unknown> => ({
  'dev.tea-rs.protocol': {supportedProtocol: '>=1.0 <2.0', ...more},
});

const isCommandType = (name: string): name is AgentCommandType => Object.hasOwn(commandPayloads, name);

function readType(raw: unknown): AgentCommandType {
  const received = decode(Versioned, raw, 'invalid_command').protocolVersion;
  if (!received.startsWith('1.')) {
    const message = `protocolVersion ${received} is not supported; send 1.x`;
    throw new Refusal('unsupported_protocol_version', message, supported({receivedProtocol: received}));
  }
  const name = decode(Typed, raw, 'invalid_command').type;
  if (isCommandType(name)) return name;
  const message = `type ${name} is not an agent command; send one of ${Object.keys(commandPayloads).join(', ')}`;
  throw new Refusal('unsupported_command', message, supported({unsupportedType: name}));
}

/** Only these optional fields read null as absent: a null `metadata` is an error. */
function dropNull(value: unknown, key: 'sessionId' | 'instruction'): unknown {
  if (!isObject(value) || value[key] !== null) return value;
  const {[key]: _null, ...rest} = value;
  return rest;
}

/** Decodes a whole envelope, dropping unknown fields. The version is checked first, then the type, then the rest. */
export function decodeAgentCommand(raw: unknown): AgentCommand {
  const name = readType(raw);
  const envelope = decode(CommandEnvelope, dropNull(raw, 'sessionId'), 'invalid_command');
  const creates = name === 'create_session';
  if (creates !== (envelope.sessionId === undefined)) {
    throw new Refusal('invalid_command', `sessionId must be ${creates ? 'left out of' : 'given with'} ${name}`);
  }
  const payload = commandPayloads[name]()(dropNull(envelope.payload, 'instruction'));
  if (payload instanceof type.errors) {
    throw new Refusal(
      'invalid_command',
      `payload: ${payload.summary.split('\n', 1)[0]?.slice(0, 1000).toWellFormed()}`,
    );
  }
  return {...envelope, payload} as AgentCommand;
}
