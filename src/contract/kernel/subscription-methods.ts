import {type} from 'arktype';
import {form} from '../form.js';
import type {MethodTable, NotificationTable} from '../method.js';
import {U64} from '../numbers.js';
import {lazy} from '../schema.js';
import {EventEnvelope} from './envelope.js';

export const subscriptionMethods = {
  'kernel/subscribe_events': {
    kind: 'read',
    summary:
      'Sends every event after `cursor`, or from the start, as `kernel/events`: history and then live, from every daemon on the store, with no gap or repeat.',
    params: form(() => type({'cursor?': U64()})),
    result: lazy(() => type({type: "'subscribed'", subscription_id: 'string', 'cursor?': U64()})),
  },
  'kernel/unsubscribe_events': {
    kind: 'command',
    summary: 'Ends a subscription. No batch of it follows the reply.',
    params: form(() => type({subscription_id: 'string'})),
    result: lazy(() => type({type: "'unsubscribed'", subscription_id: 'string'})),
  },
} satisfies MethodTable;

export const kernelNotifications = {
  'kernel/events': {
    summary: 'Up to 256 events of a subscription. Subscribe with `cursor` to carry on after them.',
    params: lazy(() => type({subscription_id: 'string', events: EventEnvelope().array(), cursor: U64()})),
  },
  'kernel/stream_closed': {
    summary: 'A subscription ended because the log could not be read. `last_cursor` is the last event that it sent.',
    params: lazy(() => type({subscription_id: 'string', code: "'storage'", message: 'string', 'last_cursor?': U64()})),
  },
} satisfies NotificationTable;
