// The gate in front of `issue_command`, and the trail that each of its verdicts leaves.
import {Refusal} from '../contract/errors.js';
import type {Actor, EventDraft} from '../contract/log.js';
import {openAttention} from './attention.js';
import {named} from './checks.js';
import {draft, repeatsOf} from './drafts.js';
import {mayStop, stop} from './grant.js';
import {type Observation, receiptDrafts} from './receipt.js';
import type {Scene} from './rule.js';

export const sameActor = (one: Actor, other: Actor): boolean => one.kind === other.kind && one.id === other.id;

const describeActor = ({kind, id}: Actor): string => (id === undefined ? kind : named(kind, id));

/** A client that retries a refused command must not fill the log with receipts that all say the same. */
function isRepeat({view, cause}: Scene, id: string, {subject_id, observed_basis}: Observation): boolean {
  const {last} = repeatsOf(view, 'receipt', id);
  const receipt = last === undefined ? undefined : view.get('receipt', last)?.body;
  if (receipt?.subject_id !== subject_id) return false;
  return receipt.observed_basis === observed_basis && sameActor(receipt.actor, cause.actor);
}

function page({view, cause}: Scene, subject_ref: string, summary: string): EventDraft[] {
  const kind = 'authority';
  if (openAttention(view, kind, subject_ref) !== undefined) return [];
  const {next: id} = repeatsOf(view, 'attention_item', `page:${stop}:${subject_ref}`);
  const raised_by = cause.actor;
  return [draft(cause, id, 1, {type: 'raise_attention', attention_item_id: id, kind, summary, subject_ref, raised_by})];
}

export function authorize(scene: Scene, commandId: string, key: string): {trail: EventDraft[]; refusal?: Refusal} {
  const {project_id, actor} = scene.cause;
  const allowed = mayStop(scene, commandId);
  const id = `receipt:${project_id}:${key}`;
  const observed_basis = `${allowed ? '' : 'no '}matching unexpired scoped grant`;
  const observation = {action: stop, subject_type: 'command', subject_id: commandId, observed_basis};
  const receipt = isRepeat(scene, id, observation) ? [] : receiptDrafts(scene, id, observation);
  if (allowed) return {trail: receipt};

  const subject = `command/${commandId}`;
  const summary = `${describeActor(actor)} has no ${stop} grant for ${named('command', commandId)}`;
  const message = `${summary} in ${named('project', project_id)}; give one with grant_authority`;
  return {
    trail: [...receipt, ...page(scene, subject, summary)],
    refusal: new Refusal('authority', message, {action_class: stop, subject}),
  };
}
