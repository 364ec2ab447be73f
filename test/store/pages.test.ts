import test from 'ava';
import type {Ledger, RowQuery} from '../../src/ledger/ledger.js';
import {appendFact, createSession, createTask, open, range, say} from '../ledger/support.js';

async function allIds(ledger: Ledger, kind: 'task' | 'session', query: RowQuery) {
  const ids: string[] = [];
  for (let cursor: string | undefined; ; ) {
    const {rows, next} = await ledger.rows(kind, {...query, cursor});
    ids.push(...rows.map(({id}) => id));
    if (next === undefined) return ids;
    cursor = next;
  }
}

test('rows are paged by id, by age and by creation, with ties and spaces in ids', async t => {
  let second = 0;
  const ledger = await open(t, {now: () => new Date(second * 1000)});
  for (const ids of [['c c', 'a'], ['b'], ['e', 'd d']]) {
    second++;
    await ledger.run(tx => ids.map(id => createSession(tx, id)));
  }
  const list = (query: Partial<RowQuery>) => allIds(ledger, 'session', {limit: 1, ...query});
  const middle = new Date(2000).toISOString();

  t.deepEqual(await list({}), ['a', 'b', 'c c', 'd d', 'e']);
  t.deepEqual(await list({order: 'newest'}), ['d d', 'e', 'b', 'a', 'c c']);
  t.deepEqual(await list({order: 'newest', state: 'idle', since: middle}), ['d d', 'e', 'b']);
  t.deepEqual(await list({dueBy: middle}), ['a', 'b', 'c c']);
  t.deepEqual(await list({idSuffix: ' d'}), ['d d']);
  t.deepEqual(await list({project: 'another'}), []);
  await t.throwsAsync(ledger.rows('session', {order: 'newest', cursor: 'junk', limit: 1}), {code: 'validation'});
});

test('a page may be longer than the chunks that it is read in', async t => {
  const ledger = await open(t);
  const ids = range(2500, 1000).map(String);
  await Promise.all(ids.map(id => createTask(ledger, id)));

  t.deepEqual(await allIds(ledger, 'task', {limit: 2048}), ids);
  const {events, hasMore} = await ledger.events({aggregateType: 'task', limit: 2500});
  t.deepEqual([events.map(event => event.aggregate_id), hasMore], [ids, false]);
});

test('facts are found by sequence, record and type, and a page counts their content', async t => {
  const ledger = await open(t);
  const long = 'é'.repeat(1_500_000);
  await ledger.run(tx => {
    createSession(tx, 's');
    say(tx, 's', long, {record: 1});
    appendFact(tx, 's', 'session_renamed', {title: 'x'});
    createSession(tx, 'other');
    say(tx, 's', '', {record: 2});
  });
  const page = async (query: object) => {
    const {facts, hasMore} = await ledger.facts('s', {limit: 10, ...query});
    return [facts.map(({event}) => event.aggregate_version), hasMore];
  };

  t.deepEqual(await page({}), [[1], true]);
  t.deepEqual(await page({after: 3}), [[2], true]);
  t.deepEqual(await page({after: 3, through: 4}), [[2], false]);
  t.deepEqual(await page({after: 4}), [[3, 4], false]);
  t.deepEqual(await page({fromRecord: 2}), [[4], false]);
  t.deepEqual(await page({fromRecord: 1}), [[2], true]);
  t.deepEqual(await page({toRecord: 0}), [[1], false]);
  t.deepEqual(await page({types: ['session_renamed']}), [[3], false]);
  t.true((await ledger.facts('s', {fromRecord: 1, limit: 1})).facts[0]?.content === long);
  t.is((await ledger.facts('s', {fromRecord: 2, limit: 1})).facts[0]?.content, '');
  t.deepEqual(await ledger.facts('unknown', {limit: 1}), {facts: [], hasMore: false});
});
