import {Refusal} from '../contract/errors.js';
import {invalid} from '../contract/kernel/refusals.js';
import type {RowReader} from '../contract/log.js';
import {merged, stored} from './bodies.js';
import {named} from './checks.js';
import {type KernelBodies, lookupId} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

/** The id of the unresolved item with this kind and subject, in any project. */
export function openAttention(
  view: RowReader<Pick<KernelBodies, 'open_attention'>>,
  kind: string,
  subject: string,
): string | undefined {
  return view.get('open_attention', lookupId(kind, subject))?.body.id;
}

function put(rows: KernelRows, item: KernelBodies['attention_item']): void {
  const {id, kind, subject_ref, resolved_at} = item;
  rows.put('attention_item', id, item, {state: resolved_at ? 'resolved' : 'open', parent: subject_ref, peer: kind});
  if (subject_ref === undefined) return;
  if (resolved_at) rows.remove('open_attention', lookupId(kind, subject_ref));
  else rows.put('open_attention', lookupId(kind, subject_ref), {id});
}

export const attentionRules: Rules<'raise_attention' | 'resolve_attention'> = {
  raise_attention: {
    mode: 'creates',
    admit({kind, subject_ref}, _, {view}) {
      const open = subject_ref === undefined ? undefined : openAttention(view, kind, subject_ref);
      if (open === undefined) return;
      const message = `${named('attention_item', open)} has the same kind and subject_ref; resolve it first`;
      throw invalid(message, {attention_item_id: open});
    },
    evolve(rows, event) {
      const {type, attention_item_id: id, ...fields} = event.payload;
      // An item with no key was raised by the kernel, and is dated like the command that caused it.
      put(rows, {id, ...fields, raised_at: event.idempotency_key ? event.appended_at : event.occurred_at});
    },
  },
  resolve_attention: {
    mode: 'changes',
    check(_, item) {
      if (item?.resolved_at) throw new Refusal('not_found', `${named('attention_item', item.id)} is already resolved`);
    },
    evolve(rows, event) {
      const resolution = {resolved_at: event.appended_at, resolution: event.payload.resolution};
      put(rows, merged(stored(rows, 'attention_item', event), resolution));
    },
  },
};
