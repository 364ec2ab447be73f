import type {Readable, Writable} from 'node:stream';
import {Client} from './client.js';
import {launch, type StartOptions} from './launch.js';

export type {AgentCommand} from '../contract/agent/commands.js';
export type {
  AssistantMessage,
  Block,
  Cost,
  Decision,
  DecisionType,
  Message,
  ToolResultMessage,
  UserMessage,
} from '../contract/agent/content.js';
export type {AgentEvent, EventPayloads, RunStatus} from '../contract/agent/events.js';
export type {Attachment} from '../contract/agent/methods.js';
export type {AgentRecord, RecordPayloads} from '../contract/agent/records.js';
export type {FileDiff, PendingApproval, SessionState, ToolDetails} from '../contract/agent/state.js';
export type {Budget, Config, Settings} from '../contract/config.js';
export type {ErrorCode, Retry} from '../contract/errors.js';
export type {MethodName, NotificationName, NotificationParams, Params, Result} from '../contract/methods.js';
export type {Effort, McpServer, ModelInfo, ModelRef, RunError, Usage} from '../contract/settings.js';
export type {Job, JobAttempt} from '../contract/work.js';
export {type CallOptions, Client, type FeedOptions} from './client.js';
export {toolDetails} from './details.js';
export {RoundhouseError} from './errors.js';
export type {StartOptions};

/** Starts a daemon that ends with this client. Calls can be made at once; if it fails to start, they say why. */
export const start = (options: StartOptions = {}): Client => new Client(launch(options, false));

/** Connects to the store's shared daemon, starting it if need be. Its runs and approvals outlive this client. */
export const attach = (options: StartOptions = {}): Client => new Client(launch(options, true));

/** Talks to a daemon that is already running, for example through `ssh`: `input` is its stdout, `output` its stdin. */
export const connect = (input: Readable, output: Writable): Client => new Client({input, output});
