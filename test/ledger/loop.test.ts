import {writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import {Refusal} from '../../src/contract/errors.js';
import {verify} from '../../src/ledger/maintenance/verify.js';
import {openStore} from '../../src/store/open.js';
import {scratch} from '../support/scratch.js';
import {author, createSession, createTask, envelope, holdWriteLock, open, query, range, say} from './support.js';

/** A ledger that lists its calls on the store, and whose commits fail while `faults.full` is set. */
async function observed(t: any, folder = scratch()) {
  const store = await openStore(folder);
  const calls: string[] = [];
  const faults = {full: false};
  const log: typeof store.log = {
    check(beliefs) {
      calls.push('check');
      return store.log.check(beliefs);
    },
    locked(work) {
      calls.push('lock');
      return store.log.locked(work);
    },
    async commit(change) {
      calls.push('commit');
      if (faults.full) throw new Refusal('storage', 'The disk is full.');
      return store.log.commit(change);
    },
  };
  const ledger = await open(t, {folder, store: {...store, log}});
  calls.length = 0;
  return {ledger, calls, faults};
}

const codes = async (steps: Promise<unknown>[]) =>
  (await Promise.allSettled(steps)).map(each => (each.status === 'fulfilled' ? 'ok' : each.reason.code));

test('commands with fresh ids and keys share one write and cost no read', async t => {
  const {ledger, calls} = await observed(t);
  const submit = (n: number) => ledger.run(tx => tx.submit(envelope(`k${n}`, {type: 'create_task', task_id: `t${n}`})));

  await Promise.all(range(20).map(submit));

  t.deepEqual(calls, ['commit']);
  t.is(ledger.head, 22);
});

test('a cold cache costs one read for a whole batch', async t => {
  const first = await open(t);
  await Promise.all(range(20).map(n => createTask(first, `t${n}`)));
  const {ledger, calls} = await observed(t, first.folder);
  await createTask(ledger, 'warms the kernel row');
  calls.length = 0;

  await Promise.all(
    range(20).map(n =>
      ledger.run(tx => tx.command(author, {type: 'transition_task', task_id: `t${n}`, to: 'working'})),
    ),
  );

  t.deepEqual(calls, ['check', 'commit']);
});

test('a step that throws is undone alone, with its events, rows, keys, blobs and effects', async t => {
  const ledger = await open(t);
  const body = {type: 'create_task', task_id: 'undone'};
  let address = '';

  const outcomes = await codes([
    createTask(ledger, 'before'),
    ledger.run(tx => {
      tx.submit(envelope('key', body));
      tx.command(author, {type: 'transition_task', task_id: 'before', to: 'working'});
      address = tx.putBlob('never stored', 'text/plain');
      tx.afterCommit(() => t.fail());
      throw new Refusal('validation', 'No.');
    }),
    ledger.run(tx => tx.submit(envelope('key', {...body, task_id: 'after'}))),
  ]);

  t.deepEqual(outcomes, ['ok', 'validation', 'ok']);
  const {rows} = await ledger.rows('task', {limit: 10});
  t.deepEqual(
    rows.map(({id, version, stream}) => [id, version, stream]),
    [
      ['after', 1, 4],
      ['before', 1, 3],
    ],
  );
  t.is(await ledger.text(address), undefined);
});

test('what another daemon wrote is seen by a read, a retry and a write that guessed it absent', async t => {
  const one = await open(t);
  const other = await open(t, {folder: one.folder});
  const request = envelope('key', {type: 'create_task', task_id: 't'});
  await one.run(tx => tx.submit(request));

  t.is(await other.run(tx => tx.get('task', 't')?.version), 1);
  await one.run(tx => tx.command(author, {type: 'transition_task', task_id: 't', to: 'working'}));
  t.is(await other.run(tx => tx.get('task', 't')?.version), 2);
  t.like(await other.run(tx => tx.submit(request)), {replayed: true, event: {global_sequence: '3'}});
  const restarted = await open(t, {folder: one.folder});
  t.deepEqual(await codes([createTask(restarted, 't')]), ['stale_version']);
});

test('removing a row that was wrongly guessed absent does not make the guess true', async t => {
  const first = await open(t);
  const acquire = (id: string, mode: any) => ({type: 'acquire_lease', lease_id: id, mode, scope: 's'}) as const;
  await first.run(tx => ['a', 'b'].map(id => tx.command(author, acquire(id, 'shared'))));
  const ledger = await open(t, {folder: first.folder});
  await ledger.run(tx => [tx.get('kernel', 'singleton'), tx.get('lease', 'a')]);

  await ledger.run(tx => tx.command(author, {type: 'release_lease', lease_id: 'a'}));

  t.deepEqual(await codes([ledger.run(tx => tx.command(author, acquire('c', 'exclusive')))]), ['lease_conflict']);
});

test('an effect runs in its place among the facts, before the step resolves', async t => {
  const ledger = await open(t);
  const order: unknown[] = [];
  ledger.watch(change => order.push('facts' in change && change.facts.map(({content}) => content)));

  await ledger.run(tx => {
    createSession(tx, 's');
    say(tx, 's', 'one');
    tx.afterCommit(() => order.push(`effect at ${ledger.head}`));
    say(tx, 's', 'two');
  });

  t.deepEqual(order, [[undefined, 'one'], 'effect at 4', ['two']]);
});

test('while the write lock is held, reads and retries are answered and writes commit afterwards', async t => {
  const ledger = await open(t);
  const request = envelope('key', {type: 'create_task', task_id: 'early'});
  await ledger.run(tx => tx.submit(request));
  const release = await holdWriteLock(ledger.folder);

  t.like(await ledger.run(tx => tx.submit(request)), {replayed: true});
  const read = ledger.run(tx => tx.get('task', 'early')?.id);
  const write = createTask(ledger, 'late');
  t.is(await read, 'early');
  t.is(await ledger.row('task', 'late'), undefined);
  await release();

  t.like(await write, {global_sequence: '4'});
});

test('closing gives up on a write that waits for the lock', async t => {
  const ledger = await open(t);
  t.teardown(await holdWriteLock(ledger.folder));
  const outcome = codes([createTask(ledger, 't')]);

  await ledger.close(20);

  t.deepEqual(await outcome, ['storage']);
});

test('a write that fails is refused and leaves no trace, and the next succeeds', async t => {
  const {ledger, faults} = await observed(t);
  faults.full = true;
  const write = createTask(ledger, 't');
  const read = ledger.run(tx => tx.get('task', 't'));

  t.deepEqual(await codes([write]), ['storage']);
  t.is(await read, undefined);
  faults.full = false;
  t.like(await createTask(ledger, 't'), {global_sequence: '3'});
});

test('a daemon is alive from before the steps that follow its claim until it closes', async t => {
  const one = await open(t);
  const other = await open(t, {folder: one.folder});
  t.false(await other.isAlive(one.daemon));

  void one.claim();
  await createTask(one, 't');
  t.deepEqual(await Promise.all(range(4).map(() => other.isAlive(one.daemon))), [true, true, true, true]);
  await one.close();

  t.false(await other.isAlive(one.daemon));
});

test('the steps that follow a claim fail if the lock cannot be taken', async t => {
  const ledger = await open(t);
  writeFileSync(join(ledger.folder, 'daemons'), 'not a folder');

  t.deepEqual(await codes([ledger.claim(), createTask(ledger, 't')]), ['storage', 'storage']);
  t.like(await createTask(ledger, 't'), {global_sequence: '3'});
});

test('a long field is stored once, and reads back exactly after the row has changed', async t => {
  const first = await open(t);
  const payload = {text: '"é\u2028😀\\'.repeat(400), numbers: [1e21, 0.1, -5], nothing: null};
  await first.run(tx => tx.command(author, {type: 'send_message', message_id: 'm', payload}));
  await createTask(first, 't', payload.text);
  const ledger = await open(t, {folder: first.folder});

  await ledger.run(tx => tx.command(author, {type: 'transition_message', message_id: 'm', to: 'delivered'}));

  t.like(await ledger.row('message', 'm'), {body: {state: 'delivered', payload}});
  t.is((await ledger.row('task', 't'))?.body.title, payload.text);
  t.deepEqual(await query(ledger.folder, 'SELECT id FROM rows WHERE length(body) > 500'), []);
});

test('racing daemons act as one: each step sees every step that committed before it', async t => {
  const steps = fc.array(fc.record({daemon: fc.nat(2), session: fc.nat(3), pause: fc.boolean()}), {minLength: 40});
  const history = fc.asyncProperty(steps, async plan => {
    const folder = scratch();
    const ledgers = await Promise.all(range(3).map(() => open(t, {folder})));
    const results = [];
    for (const {daemon, session, pause} of plan) {
      const id = `s${session}`;
      results.push(
        ledgers[daemon]!.run(tx => (tx.get('session', id) ? say(tx, id, `${tx.head}`) : createSession(tx, id))),
      );
      if (pause) await new Promise(setImmediate);
    }
    const events = await Promise.all(results);
    await Promise.all(ledgers.map(ledger => ledger.close()));
    t.is(new Set(events.map(({event_id}) => event_id)).size, plan.length);
    t.like(await verify(folder), {ok: true, events: plan.length + 2});
  });
  await fc.assert(history, {seed: 1, numRuns: 8});
});
