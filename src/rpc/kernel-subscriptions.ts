import {messageOf} from '../contract/errors.js';
import type {subscriptionMethods} from '../contract/kernel/subscription-methods.js';
import {missing} from '../kernel/checks.js';
import type {Context, Handlers} from './handler.js';
import {toPosition} from './kernel-reads.js';

export function subscriptionHandlers(context: Context): Handlers<typeof subscriptionMethods> {
  /** The way to end each subscription. */
  const subscriptions = new Map<string, () => void>();
  let count = 0;
  context.onClose(() => {
    for (const end of subscriptions.values()) end();
  });

  function follow(subscription_id: string, after: number): void {
    let cursor: string | undefined;
    const feed = context.ledger.follow({
      after,
      congestion: context.congestion,
      deliver(facts) {
        const events = facts.map(fact => fact.event);
        cursor = events.at(-1)?.global_sequence ?? cursor;
        if (cursor !== undefined) context.notify('kernel/events', {subscription_id, events, cursor});
      },
      fail(error) {
        end();
        const message = messageOf(error);
        context.notify('kernel/stream_closed', {subscription_id, code: 'storage', message, last_cursor: cursor});
      },
    });
    const forgetFlush = context.onFlush(() => feed.flushed());
    function end(): void {
      subscriptions.delete(subscription_id);
      forgetFlush();
      feed.close();
    }
    subscriptions.set(subscription_id, end);
  }

  return {
    'kernel/subscribe_events'({cursor}, call) {
      const subscription_id = `sub-${++count}`;
      call.afterReply(() => follow(subscription_id, toPosition(cursor)));
      return {type: 'subscribed', subscription_id, cursor};
    },
    'kernel/unsubscribe_events'({subscription_id}) {
      const end = subscriptions.get(subscription_id);
      if (!end) throw missing('subscription', subscription_id);
      end();
      return {type: 'unsubscribed', subscription_id};
    },
  };
}
