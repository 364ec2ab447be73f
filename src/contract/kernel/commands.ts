import type {Actor, Origin} from '../log.js';
import type {Infer} from '../schema.js';
import {controlCommands} from './control-commands.js';
import {resourceCommands} from './resource-commands.js';
import {workCommands} from './work-commands.js';

export const commands = {...workCommands, ...controlCommands, ...resourceCommands};

export type CommandType = keyof typeof commands;

export const commandTypes = Object.keys(commands) as CommandType[];

export type CommandFields<Type extends CommandType> = Infer<(typeof commands)[Type]['fields']>;

/** Each command's body, by its type. */
export type CommandBodies = {[Type in CommandType]: {type: Type} & CommandFields<Type>};

export type KernelCommand = CommandBodies[CommandType];

/** Only the daemon writes receipts. The receipt's actor is the event's. */
export interface RecordReceipt {
  type: 'record_receipt';
  receipt_id: string;
  action: string;
  subject_type: string;
  subject_id: string;
  from?: string;
  to?: string;
  observed_basis?: string;
}

/** Whose command it is. */
export interface Author {
  project_id: string;
  actor: Actor;
  origin?: Origin;
  correlation_id?: string;
}

type AtCurrentVersion<Body> = Body extends {expected_version: number}
  ? Omit<Body, 'expected_version'> & {expected_version?: number}
  : Body;

/** The daemon's own commands. They have no idempotency key, so `ingest_record`, whose id is its key, is not one. */
export type TrustedCommand = AtCurrentVersion<Exclude<KernelCommand, {type: 'ingest_record'}>> | RecordReceipt;
