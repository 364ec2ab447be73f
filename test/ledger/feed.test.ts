import test from 'ava';
import type {FeedOptions, Ledger} from '../../src/ledger/ledger.js';
import {addressOf, appendFact, createSession, createTask, nextChange, open, range, say} from './support.js';

/** A reader of one session that can be stalled. Live items are strings, and those that start with `+` merge. */
function reader(ledger: Ledger, options: Partial<FeedOptions<string>> = {}) {
  const seen: unknown[] = [];
  const lost: string[] = [];
  let stall: Promise<void> | undefined;
  const feed = ledger.follow<string>({
    after: ledger.head,
    sessionId: 's',
    deliver: facts => seen.push(...facts.map(({event, content}) => content ?? Number(event.global_sequence))),
    congestion: () => stall,
    fail: error => seen.push(error),
    live: {
      deliver: item => seen.push(item),
      merge: (earlier, later) => (earlier[0] === '+' && later[0] === '+' ? earlier + later : undefined),
      size: item => item.length,
      lost: item => lost.push(item),
    },
    ...options,
  });
  function pause() {
    let drain = () => {};
    stall = new Promise(resolve => {
      drain = resolve;
    });
    return () => {
      stall = undefined;
      drain();
      return feed.flushed();
    };
  }
  return {feed, seen, lost, pause};
}

test("a session's feed gives its history and then its live facts, once each and with their content", async t => {
  const ledger = await open(t);
  await ledger.run(tx => ['s', 'other'].map(id => createSession(tx, id)));
  const write = (n: number) => ledger.run(tx => ['s', 'other'].map(id => say(tx, id, `${id} ${n}`)));
  await Promise.all(range(600).map(write));

  const {feed, seen} = reader(ledger, {after: 4});
  for (const n of range(50, 600)) await write(n);
  await feed.flushed();

  t.deepEqual(
    seen,
    range(650).map(n => `s ${n}`),
  );
});

test('a fact that names content stored earlier is published with it', async t => {
  const ledger = await open(t);
  await ledger.run(tx => [createSession(tx, 's'), tx.putBlob('queued', 'text/plain')]);
  const {feed, seen} = reader(ledger);

  await ledger.run(tx => appendFact(tx, 's', 'plan_changed', {content: addressOf('queued')}));
  await feed.flushed();

  t.deepEqual(seen, ['queued']);
});

test('a stalled reader gets live items merged, and in their places among the facts', async t => {
  const ledger = await open(t);
  await ledger.run(tx => createSession(tx, 's'));
  const {feed, seen, pause} = reader(ledger);
  const resume = pause();

  for (const text of ['one', 'two']) {
    for (const delta of ['+a', '+b']) feed.offer(delta);
    await ledger.run(tx => say(tx, 's', text));
  }
  t.deepEqual(seen, []);
  await resume();

  t.deepEqual(seen, ['+a+b', 'one', '+a+b', 'two']);
});

test('a reader 16 MiB behind loses the live items, and no fact', async t => {
  const ledger = await open(t);
  await ledger.run(tx => createSession(tx, 's'));
  const {feed, seen, lost, pause} = reader(ledger);
  const resume = pause();

  for (const n of range(16)) {
    feed.offer('x'.repeat(2 ** 20));
    await ledger.run(tx => say(tx, 's', `fact ${n}`));
  }
  feed.offer('later');
  await resume();

  t.is(lost.length, 16);
  t.deepEqual(seen, [...range(16).map(n => `fact ${n}`), 'later']);
});

test("another daemon's few commits are told as facts, and its many as a gap that feeds read through", async t => {
  const ledger = await open(t);
  const other = await open(t, {folder: ledger.folder});
  const {feed, seen} = reader(ledger, {sessionId: undefined});

  const few = nextChange(ledger);
  await other.run(tx => [createSession(tx, 's'), say(tx, 's', 'hello')]);
  t.like(await few, {local: false, facts: [{event: {global_sequence: '3'}}, {content: 'hello'}]});
  const many = nextChange(ledger);
  await other.run(tx => range(600).map(n => say(tx, 's', `${n}`)));
  t.deepEqual(await many, {gap: true});
  await feed.flushed();

  t.deepEqual(seen, range(602, 3));
});

test('a feed that starts ahead of this daemon repeats nothing', async t => {
  const ledger = await open(t);
  const {feed, seen} = reader(ledger, {sessionId: undefined, after: 4});

  await Promise.all(range(3).map(n => createTask(ledger, `t${n}`)));
  await feed.flushed();

  t.deepEqual(seen, [5]);
});
