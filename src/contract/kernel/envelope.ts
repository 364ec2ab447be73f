import {type} from 'arktype';
import {Refusal} from '../errors.js';
import {U32, U64} from '../numbers.js';
import {isObject} from '../object.js';
import {type Infer, lazy} from '../schema.js';
import {commands, type KernelCommand} from './commands.js';
import {invalid, quoted} from './refusals.js';
import {checkStorable, decodeFields} from './strict.js';
import {Timestamp} from './time.js';
import {Actor, Label, Name, Origin, ProjectId} from './values.js';

export const schemaVersion = 1;

/** An envelope whose body has not been looked at. */
export const RawEnvelope = lazy(() =>
  type({
    '+': 'reject',
    command_id: Label(),
    project_id: ProjectId(),
    command_type: 'string',
    schema_version: U32(),
    issued_at: Timestamp(),
    actor: Actor(),
    origin: Origin(),
    'target_aggregate_type?': 'string',
    'target_aggregate_id?': 'string',
    'expected_version?': U32(),
    idempotency_key: Name(),
    'causation_id?': Label(),
    'correlation_id?': Label(),
    payload: 'unknown',
  }),
);

export type CommandEnvelope = Omit<Infer<typeof RawEnvelope>, 'payload'> & {payload: KernelCommand};

export const EventEnvelope = lazy(() =>
  type({
    event_id: 'string',
    project_id: 'string',
    aggregate_type: 'string',
    aggregate_id: 'string',
    aggregate_version: U32(),
    event_type: 'string',
    schema_version: U32(),
    global_sequence: U64(),
    occurred_at: Timestamp(),
    appended_at: Timestamp(),
    actor: Actor(),
    origin: Origin(),
    'causation_id?': 'string',
    'correlation_id?': 'string',
    'idempotency_key?': 'string',
    payload: 'unknown',
  }),
);

const bodies = new Map(
  Object.entries(commands).map(([name, {fields}]) => [
    name,
    lazy(() => type.raw({'...': fields(), '+': 'reject', type: 'string'}).as<KernelCommand>()),
  ]),
);

function decodeBody(body: unknown): KernelCommand {
  if (!isObject(body) || typeof body.type !== 'string') throw invalid('payload must be an object with a string `type`');
  const schema = bodies.get(body.type);
  if (!schema) throw invalid(`payload.type ${quoted(body.type)} is not a kernel command`);
  return decodeFields(schema, body);
}

/** Checks an envelope, then its version, then its body. Null fields are removed from `value`, which is returned. */
export function decodeEnvelope(value: unknown): CommandEnvelope {
  const envelope = decodeFields(RawEnvelope, value);
  if (envelope.schema_version !== schemaVersion) {
    throw new Refusal('schema', `schema_version must be ${schemaVersion}, not ${envelope.schema_version}`);
  }
  const payload = decodeBody(envelope.payload);
  if (envelope.command_type !== payload.type) {
    throw invalid(`command_type ${quoted(envelope.command_type)} must equal payload.type, ${payload.type}`);
  }
  checkStorable(envelope);
  return Object.assign(envelope, {payload});
}
