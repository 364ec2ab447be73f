import {statSync} from 'node:fs';
import {join} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import type {Ledger} from '../../src/ledger/ledger.js';
import {author, open, range} from '../ledger/support.js';
import {startDaemon} from '../support/daemon.js';
import {figure, scaled} from './support.js';

const MiB = 2 ** 20;
const perCommit = 500;

async function* writeEvents(ledger: Ledger, count: number) {
  for (let from = 0; from < count; from += perCommit) {
    yield await ledger.run(tx => {
      for (const n of range(perCommit, from)) tx.command(author, {type: 'create_task', task_id: `t${n}`});
    });
  }
}

async function storeOf(t: ExecutionContext, events: number) {
  const ledger = await open(t);
  for await (const _ of writeEvents(ledger, events));
  return ledger;
}

test('the WAL stays bounded while a stopped daemon shares the store with one that writes 100,000 events', async t => {
  const stopped = startDaemon(t);
  await stopped.call('kernel/subscribe_events');
  await stopped.notified('kernel/events');
  stopped.child.kill('SIGSTOP');
  const ledger = await open(t, {folder: stopped.store});

  let largest = 0;
  for await (const _ of writeEvents(ledger, scaled(100_000))) {
    largest = Math.max(largest, statSync(join(ledger.folder, 'ledger.db-wal')).size);
  }

  t.log(`largest WAL: ${figure(largest / MiB)} MiB`);
  t.true(largest < 32 * MiB);
  stopped.child.kill('SIGCONT');
  await stopped.notified('kernel/events', ({cursor}) => Number(cursor) === ledger.head);
});

test('a subscriber resumes from 500,000 events back under a 64 MB heap, and others are answered meanwhile', async t => {
  const {folder, head} = await storeOf(t, scaled(500_000));
  const daemon = startDaemon(t, {store: folder, nodeFlags: ['--max-old-space-size=64']});
  await daemon.call('kernel/subscribe_events', {cursor: '0'});
  const began = performance.now();

  let next = 1;
  let longestRead = 0;
  while (next <= head) {
    const sent = performance.now();
    await daemon.call('kernel/get_projection', {projection: 'task', id: 't0'});
    longestRead = Math.max(longestRead, performance.now() - sent);
    daemon.messages.length = 0;
    for (const {global_sequence} of daemon.notifications.splice(0).flatMap(({params}) => params.events)) {
      if (Number(global_sequence) !== next++) return t.fail(`event ${global_sequence} came in place of ${next - 1}`);
    }
  }

  t.log(`${figure(head)} events in ${figure(performance.now() - began)} ms; longest read ${figure(longestRead)} ms`);
  t.true(longestRead < 2000);
});
