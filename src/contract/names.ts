// The schemas that the OpenRPC document and the reference call by name rather than spell out at each use.
import {type} from 'arktype';
import * as content from './agent/content.js';
import {AgentEvent, RunStatus} from './agent/events.js';
import {Attachment, Configuration} from './agent/methods.js';
import {Branch, EngineInfo} from './agent/queries.js';
import {AgentRecord} from './agent/records.js';
import * as state from './agent/state.js';
import {Budget} from './config.js';
import {inputOf} from './form.js';
import {EventEnvelope} from './kernel/envelope.js';
import {machines} from './kernel/machines.js';
import {CommandApplied} from './kernel/methods.js';
import {projections} from './kernel/projections.js';
import {Timestamp as Time} from './kernel/time.js';
import * as values from './kernel/values.js';
import {methods} from './methods.js';
import {U32, U64} from './numbers.js';
import {Effort, McpServer, ModelInfo, ModelRef, ProfileId, RunError, Usage} from './settings.js';
import {GateSpec, Job, JobAttempt} from './work.js';

type Named = Record<string, () => unknown>;

const pascalCase = (name: string): string => name.replace(/(?:^|_)(.)/g, (_match, first) => first.toUpperCase());

/** A module's schemas are the exports that start with a capital. */
const schemasOf = (module: object): Named =>
  Object.fromEntries(Object.entries(module).filter(([name]) => /^[A-Z]/.test(name)));

const fieldOf = (schema: () => unknown, key: string) => (): unknown =>
  type.raw(inputOf(schema)).as<Record<string, unknown>>().get(key).exclude('undefined');

const rows = Object.entries(projections).map(([name, row]) => [`${pascalCase(name)}Row`, row]);
const states = Object.entries(machines).map(([name, machine]) => [
  `${pascalCase(name)}State`,
  () => values.stateOf<string>(machine),
]);

export const namedSchemas: Named = {
  ...schemasOf(values),
  ...schemasOf(content),
  ...schemasOf(state),
  ...Object.fromEntries([...rows, ...states]),
  AgentEvent,
  AgentRecord,
  Attachment,
  BlobDescriptor: fieldOf(methods['kernel/blob_stat'].result, 'descriptor'),
  Branch,
  Budget,
  CommandApplied,
  Configuration,
  Effort,
  EngineInfo,
  EnvelopeFields: fieldOf(methods['kernel/create_task'].params, 'envelope'),
  EventEnvelope,
  GateSpec,
  Job,
  JobAttempt,
  McpServer,
  ModelInfo,
  ModelRef,
  ProfileId,
  Projection: fieldOf(methods['kernel/get_projection'].params, 'projection'),
  ProjectionRecord: fieldOf(methods['kernel/get_projection'].result, 'record'),
  RunError,
  RunStatus,
  Time,
  U32,
  U64,
  Usage,
};
