import test from 'ava';
import {Kernel, startKernel} from './kernel.js';

const write = (kernel: Kernel, count: number, payload: unknown = 1) =>
  Promise.all(Array.from({length: count}, () => kernel.apply('ingest_record', {kind: 'cost', payload})));

const batchesOf = ({daemon}: Kernel, id: string) =>
  daemon.received('kernel/events').filter(batch => batch.subscription_id === id);

const reach = ({daemon}: Kernel, id: string, cursor: string) =>
  daemon.notified('kernel/events', batch => batch.subscription_id === id && batch.cursor === cursor);

test.serial('a subscription joins history to what two daemons write, with no gap or repeat', async t => {
  const kernel = startKernel(t);
  await write(kernel, 600);
  const other = new Kernel(kernel.daemon.another());

  const writes = [write(kernel, 300), write(other, 300)];
  const reply = await kernel.daemon.request('kernel/subscribe_events', {cursor: '10'});
  const id = reply.result.subscription_id;
  await Promise.all([...writes, write(kernel, 600), write(kernel, 50, 'x'.repeat(60_000))]);
  await write(other, 1);
  await reach(kernel, id, await kernel.watermark());

  const batches = batchesOf(kernel, id);
  const {messages} = kernel.daemon;
  t.deepEqual(reply.result, {type: 'subscribed', subscription_id: id, cursor: '10'});
  t.true(messages.indexOf(reply) < messages.findIndex(message => message.method === 'kernel/events'));
  t.deepEqual(
    batches.flatMap(batch => batch.events),
    await kernel.eventsAfter('10'),
  );
  for (const {events, cursor} of batches) {
    t.true(events.length <= 256 && JSON.stringify(events).length <= 2 ** 21);
    t.is(cursor, events.at(-1).global_sequence);
  }
});

test.serial('unsubscribing ends one subscription and leaves the others', async t => {
  const kernel = startKernel(t);
  const subscribe = async () => (await kernel.daemon.call('kernel/subscribe_events')).subscription_id;
  const [subscription_id, ...others] = await Promise.all(Array.from({length: 10}, subscribe));
  await reach(kernel, subscription_id, '2');

  await kernel.daemon.call('kernel/unsubscribe_events', {subscription_id});
  await write(kernel, 1);
  await Promise.all(others.map(id => reach(kernel, id, '3')));

  t.is(batchesOf(kernel, subscription_id).at(-1).cursor, '2');
  t.like(await kernel.daemon.refusal('kernel/unsubscribe_events', {subscription_id}), {code: 'not_found'});
});

test.serial('a subscriber that closes its input still gets every event written before', async t => {
  const kernel = startKernel(t);
  const subscribed = kernel.daemon.call('kernel/subscribe_events');
  const written = write(kernel, 1000);

  t.like(await kernel.daemon.end(), {code: 0});

  await written;
  t.is(batchesOf(kernel, (await subscribed).subscription_id).flatMap(batch => batch.events).length, 1002);
});
