import type {RecordReceipt} from '../contract/kernel/commands.js';
import type {EventDraft} from '../contract/log.js';
import {draft, repeatsOf} from './drafts.js';
import type {Rules, Scene} from './rule.js';

export type Observation = Omit<RecordReceipt, 'type' | 'receipt_id'>;

/** A receipt under `id`, or under its next repeat if that is taken. */
export function receiptDrafts({view, cause}: Scene, id: string, observation: Observation): EventDraft[] {
  const {next} = repeatsOf(view, 'receipt', id);
  return [draft(cause, next, 1, {type: 'record_receipt', receipt_id: next, ...observation})];
}

export const receiptRules: Rules<'record_receipt'> = {
  record_receipt: {
    mode: 'creates',
    evolve(rows, {payload, actor, occurred_at}) {
      const {type, receipt_id: id, ...fields} = payload;
      rows.put(
        'receipt',
        id,
        {id, actor, ...fields, ts: occurred_at},
        {parent: fields.subject_id, peer: fields.action},
      );
    },
  },
};
