import {statSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import type {Ledger} from '../../src/ledger/ledger.js';
import {author, open, range} from '../ledger/support.js';
import {startDaemon} from '../support/daemon.js';

const mebibyte = 2 ** 20;

/** Writes 100 events of 50 kB. Few large events take as much room as many small ones, in far less time. */
const writeBulk = (ledger: Ledger, round: number) =>
  ledger.run(tx => {
    const title = 'x'.repeat(50_000);
    for (const n of range(100)) tx.command(author, {type: 'create_task', task_id: `${round}-${n}`, title});
  });

test('the WAL stays bounded while a stopped daemon shares the store', async t => {
  const stopped = startDaemon(t);
  await stopped.call('kernel/subscribe_events');
  await stopped.call('kernel/list_projection', {projection: 'task'});
  await stopped.notified('kernel/events');
  stopped.child.kill('SIGSTOP');
  const ledger = await open(t, {folder: stopped.store});

  let largest = 0;
  for (const round of range(20)) {
    await writeBulk(ledger, round);
    largest = Math.max(largest, statSync(join(ledger.folder, 'ledger.db-wal')).size);
  }

  t.true(largest < 32 * mebibyte, `${largest} bytes`);
});

test('a subscriber resumes from further back than the heap could hold, and others are answered meanwhile', async t => {
  const ledger = await open(t);
  for (const round of range(20)) await writeBulk(ledger, round);
  const daemon = startDaemon(t, {store: ledger.folder, nodeFlags: ['--max-old-space-size=64']});

  await daemon.call('kernel/subscribe_events', {cursor: '0'});
  await daemon.call('kernel/create_task', {task_id: 'meanwhile'});
  const deliveredByThen = daemon.received('kernel/events').flatMap(({events}) => events).length;
  await daemon.notified('kernel/events', ({cursor}) => cursor === '2003');

  t.true(deliveredByThen < 2000);
  t.deepEqual(
    daemon.received('kernel/events').flatMap(({events}) => events.map((event: any) => Number(event.global_sequence))),
    range(2003, 1),
  );
});
