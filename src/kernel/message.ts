import {machines} from '../contract/kernel/machines.js';
import {invalid} from '../contract/kernel/refusals.js';
import {created, merged, stored, updated, utcIfGiven} from './bodies.js';
import {checkEdge, referenced} from './checks.js';
import type {KernelBodies} from './rows.js';
import type {KernelRows, Rules} from './rule.js';

type Message = KernelBodies['message'];

function put(rows: KernelRows, message: Message): void {
  const {id, state, reply_to, recipient, deadline} = message;
  rows.put('message', id, message, {
    state,
    parent: reply_to,
    peer: recipient,
    // Any other recipient is a harness's own, for which a deadline is only recorded.
    at: state === 'accepted' && recipient?.startsWith('session/') ? deadline : undefined,
  });
}

export const messageRules: Rules<'send_message' | 'transition_message'> = {
  send_message: {
    mode: 'creates',
    check({message_id, reply_to}, _, scene) {
      if (reply_to === message_id) throw invalid('reply_to must not be the message itself');
      referenced(scene, 'reply_to', 'message', reply_to);
    },
    evolve(rows, event) {
      const {type, message_id, ...fields} = event.payload;
      const message: Message = {...created(event), state: 'accepted', ...fields, delivery_attempts: 0};
      put(rows, merged(message, {idempotency_key: event.idempotency_key, deadline: utcIfGiven(fields.deadline)}));
    },
  },
  transition_message: {
    mode: 'changes',
    admit: ({to}, message) => checkEdge(machines.message, message, to),
    check({to, dead_letter_reason}) {
      if (dead_letter_reason !== undefined && to !== 'dead_letter') {
        throw invalid('dead_letter_reason must be left out, except on a move to dead_letter');
      }
    },
    evolve(rows, event) {
      const {to, dead_letter_reason} = event.payload;
      put(rows, merged(stored(rows, 'message', event), updated(event), {state: to, dead_letter_reason}));
    },
  },
};
