// The order of checks. The first that fails answers, so clients can rely on which refusal they get.
import {Refusal} from '../contract/errors.js';
import type {Author, KernelCommand, TrustedCommand} from '../contract/kernel/commands.js';
import type {CommandEnvelope} from '../contract/kernel/envelope.js';
import {invalid} from '../contract/kernel/refusals.js';
import {toUtc} from '../contract/kernel/time.js';
import {maxBodyBytes} from '../contract/kernel/values.js';
import type {EventDraft, LoggedEvent, Row} from '../contract/log.js';
import {type Address, addressOf, checkedAddress} from './address.js';
import {authorize} from './authority.js';
import {missing, named} from './checks.js';
import {draft} from './drafts.js';
import {checkUnsealed} from './genesis.js';
import {originalOf} from './replay.js';
import type {Body, KernelView, Scene} from './rule.js';
import {rules} from './rules.js';

export type {Author, TrustedCommand};

/** May refuse a client's command that is not a replay, by throwing. */
export type Guard = (command: KernelCommand) => void;

/** `drafts` are to be appended in order, whatever the outcome. When applied, the last is the command's own event. */
export type Decision = {drafts: EventDraft[]} & (
  | {outcome: 'applied'}
  | {outcome: 'replayed'; event: LoggedEvent}
  | {outcome: 'refused'; refusal: Refusal}
);

const maxVersion = 2 ** 32 - 1;
const daemonOrigin = {system: 'roundhouse'};

/** An aggregate belongs to the project of its first event. */
function ownedRow({view, cause}: Scene, {kind, id}: Address): Row | undefined {
  const row = view.get(kind, id);
  if (!row || row.project === cause.project_id) return row;
  throw invalid(`${named(kind, id)} belongs to ${named('project', row.project)}, and only that project may write it`);
}

function checkVersion({kind, id}: Address, actual: number, expected: number | undefined): void {
  if (expected === undefined || expected === actual) return;
  const cause = expected === 0 ? 'already exists' : `is at version ${actual}, not ${expected}`;
  throw new Refusal('stale_version', `${named(kind, id)} ${cause}`, {actual, expected});
}

function checkSize(body: Body): void {
  const bytes = Buffer.byteLength(JSON.stringify(body));
  if (bytes <= maxBodyBytes) return;
  throw invalid(`The command's body takes ${bytes} bytes, and the limit is ${maxBodyBytes}; put bulk in a blob`);
}

/** Every check that follows authority. Gives the events that must precede the command's own, and then that one. */
function apply(
  scene: Scene,
  address: Address,
  row: Row | undefined,
  body: Body,
  envelope?: CommandEnvelope,
): EventDraft[] {
  const {kind, id} = address;
  const rule = rules[body.type];
  const version = row?.version ?? 0;
  const base = rule.mode === 'creates' ? 0 : version;
  rule.admit?.(body, row?.body, scene);
  if ('expected_version' in body) {
    if (!row) throw missing(kind, id);
    checkVersion(address, version, body.expected_version);
  }
  checkVersion(address, base, envelope?.expected_version);
  if (base >= maxVersion) throw new Refusal('stale_version', `${named(kind, id)} has used up its versions`);
  checkSize(body);
  checkVersion(address, version, base);
  if (rule.mode === 'changes' && !row) throw missing(kind, id);
  rule.check?.(body, row?.body, scene);
  const own = draft(scene.cause, id, base + 1, body);
  if (envelope) own.idempotency_key = envelope.idempotency_key;
  return rule.companions ? [...rule.companions(body, row?.body, scene), own] : [own];
}

/** Decides a client's command. A refusal that leaves no trail is thrown. */
export function decide(view: KernelView, envelope: CommandEnvelope, now: string, guard?: Guard): Decision {
  const {payload: body, idempotency_key, project_id, actor, origin, causation_id, correlation_id} = envelope;
  const address = checkedAddress(envelope);
  checkUnsealed(view, body.type);
  const event = originalOf(view, envelope, address);
  if (event) return {outcome: 'replayed', event, drafts: []};
  guard?.(body);

  const occurred_at = toUtc(envelope.issued_at);
  const scene = {view, now, cause: {project_id, actor, origin, causation_id, correlation_id, occurred_at}};
  const row = ownedRow(scene, address);
  const verdict = body.type === 'issue_command' ? authorize(scene, body.command_id, idempotency_key) : undefined;
  if (verdict?.refusal) return {outcome: 'refused', refusal: verdict.refusal, drafts: verdict.trail};

  const drafts = apply(scene, address, row, body, envelope);
  return {outcome: 'applied', drafts: verdict ? [...verdict.trail, ...drafts] : drafts};
}

/** The commands whose body names the version that it expects. */
const versioned: Record<Extract<KernelCommand, {expected_version: number}>['type'], true> = {
  transition_task: true,
  transition_attempt: true,
  update_budget: true,
  record_attempt_outcome: true,
  transition_message: true,
  transition_command: true,
  record_command_outcome: true,
  renew_lease: true,
  release_lease: true,
  expire_lease: true,
  decide_gate: true,
  transition_dispatch_node: true,
};

/**
 * Decides the daemon's own command, by the same rules but for idempotency and authority. Gives the drafts to append,
 * of which the last is the command's own event.
 */
export function decideTrusted(view: KernelView, author: Author, command: TrustedCommand, now: string): EventDraft[] {
  checkUnsealed(view, command.type);
  const scene = {view, now, cause: {...author, origin: author.origin ?? daemonOrigin, occurred_at: now}};
  const address = addressOf(command);
  const row = ownedRow(scene, address);
  // A field that is undefined would overwrite a stored one here, but not when the log is replayed.
  const body = JSON.parse(JSON.stringify(command));
  if (command.type in versioned) body.expected_version ??= row?.version ?? 0;
  return apply(scene, address, row, body);
}
