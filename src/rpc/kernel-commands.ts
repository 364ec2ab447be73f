import {randomBytes} from 'node:crypto';
import type {CommandType} from '../contract/kernel/commands.js';
import {decodeEnvelope, schemaVersion} from '../contract/kernel/envelope.js';
import {type CommandApplied, type commandMethods, perShortForm} from '../contract/kernel/methods.js';
import {invalid} from '../contract/kernel/refusals.js';
import {isObject} from '../contract/object.js';
import {activationKey, systemProject} from '../kernel/genesis.js';
import {Serialised} from '../wire/exchange.js';
import type {Call, Context, Handlers} from './handler.js';

type Fields = Record<string, unknown>;

const origin = {system: 'rpc'};

/**
 * Keys that count up land on one page of the index, where random ones would each dirty a page of their own.
 * A key is stored several times, so it is short.
 */
const keyPrefix = randomBytes(9).toString('base64url');
let keyCount = 0;
const freshKey = (): string => keyPrefix + (keyCount++).toString(36).padStart(6, '0');

let stamp = {ms: 0, text: ''};

/** Writing the time out costs as much as parsing a request, and dozens share each millisecond. */
function now(): string {
  const ms = Date.now();
  if (ms !== stamp.ms) stamp = {ms, text: new Date(ms).toISOString()};
  return stamp.text;
}

function overlay(envelope: Fields, given: unknown): Fields {
  if (given === undefined || given === null) return envelope;
  if (!isObject(given)) throw invalid('envelope must be an object');
  if ('payload' in given) throw invalid('envelope.payload must be removed: the params are the body');
  const set = Object.entries(given).filter(([field, value]) => value !== null || !Object.hasOwn(envelope, field));
  return {...envelope, ...Object.fromEntries(set)};
}

function envelopeOf({caller}: Context, type: CommandType, {envelope: given, ...fields}: Fields): Fields {
  if ('type' in fields) throw invalid('type must be removed: the method names the command');
  if ('idempotency_key' in fields) throw invalid('idempotency_key must be moved into envelope');
  const key = freshKey();
  const activates = type === 'activate_kernel';
  const envelope = {
    command_id: key,
    project_id: activates ? systemProject : caller.project,
    command_type: type,
    schema_version: schemaVersion,
    issued_at: now(),
    actor: caller.actor,
    origin,
    idempotency_key: activates && typeof fields.cutover_id === 'string' ? activationKey(fields.cutover_id) : key,
    payload: {type, ...fields},
  };
  return overlay(envelope, given);
}

export function commandHandlers(context: Context): Handlers<typeof commandMethods> {
  async function submit(params: unknown, call: Call): Promise<Serialised<CommandApplied>> {
    const envelope = decodeEnvelope(params);
    const submitted = await context.supervisor.submit(envelope, context.caller, call);
    if ('refusal' in submitted) throw submitted.refusal;
    const id = JSON.stringify(envelope.command_id);
    const watermark = context.ledger.head;
    return new Serialised(
      `{"type":"command_applied","command_id":${id},"events":[${submitted.json}],"watermark":"${watermark}"}`,
    );
  }

  return {
    'kernel/submit': submit,
    ...perShortForm(type => (params: unknown, call: Call) => submit(envelopeOf(context, type, Object(params)), call)),
  };
}
