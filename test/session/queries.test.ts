import {mkdirSync} from 'node:fs';
import test from 'ava';
import {begin, newId, Rig, Session} from '../support/sessions.js';

async function pages(read: (cursor?: string) => Promise<any>, field: string) {
  const found: any[][] = [];
  let cursor: string | undefined;
  do {
    const page = await read(cursor);
    found.push(page[field]);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
  return found;
}

const lengths = (found: unknown[][]) => found.map(page => page.length);

test('messages and records come oldest first, 256 to a page unless a limit is given', async t => {
  const {session} = await begin(t);
  await session.run({repeat: 150, steps: [{tool: 'step', output: 'done'}]});
  const records = await session.records();
  const stored = records.flatMap(record => record.payload.message ?? []);

  const byDefault = await pages(cursor => session.call('messages', {cursor}), 'messages');
  const limited = await pages(cursor => session.call('messages', {cursor, limit: 43}), 'messages');

  t.deepEqual([lengths(byDefault), lengths(limited)], [[256, 45], Array(7).fill(43)]);
  t.deepEqual([byDefault.flat(), limited.flat()], [stored, stored]);
  const page = (params: object) => session.call('records', params);
  t.deepEqual(await page({}), {records: records.slice(0, 256), hasMore: true});
  t.deepEqual(await page({afterSequence: '0', limit: 2}), {records: records.slice(1, 3), hasMore: true});
  t.deepEqual(await page({afterSequence: records.length - 3, limit: 2}), {records: records.slice(-2), hasMore: false});
  t.deepEqual(await page({afterSequence: '18446744073709551615'}), {records: [], hasMore: false});
});

test('pages are bounded in bytes too', async t => {
  const {session} = await begin(t);
  for (const letter of 'abcdef') await session.run(letter.repeat(2 ** 20));

  const found = await pages(cursor => session.call('messages', {cursor}), 'messages');
  const {records, hasMore} = await session.call('records');

  t.is(found.flat().length, 12);
  t.true(hasMore);
  for (const page of [...found, records]) t.true(JSON.stringify(page).length < 6 * 2 ** 20);
});

test('paging the messages of a fork steps over the other branch', async t => {
  const {session} = await begin(t);
  await session.run('one');
  await session.run('two');
  await session.call('fork_session', {fromMessageId: (await session.messages())[1].id});
  await session.run('three');

  const found = await pages(cursor => session.call('messages', {cursor, limit: 1}), 'messages');

  t.deepEqual(
    found.map(([message]) => message.content[0].text),
    ['one', 'ok', 'three', 'ok'],
  );
});

test('a query names what is wrong with it', async t => {
  const {session, daemon} = await begin(t);
  const nobody = new Session(daemon, newId());

  for (const query of ['state', 'wait', 'messages', 'records', 'subscribe', 'unsubscribe', 'tree', 'models', 'close']) {
    t.is(await nobody.refused(query), 'not_found', query);
  }
  t.is(await nobody.refused('subscribe', {afterSequence: '0'}), 'not_found');
  t.is(await session.refused('messages', {cursor: 'start'}), 'validation');
  t.is(await session.refused('messages', {limit: 0}), 'validation');
  t.is(await session.refused('records', {afterSequence: '-1'}), 'validation');
  t.is((await daemon.refusal('agent/sessions', {cursor: 'start'})).code, 'validation');
});

test('sessions are listed newest first, by page, directory and status', async t => {
  const rig = new Rig(t);
  mkdirSync(rig.path('sub'));
  const [waiting, inSub, running, idle] = [
    await rig.session(),
    await rig.session({cwd: 'sub/'}),
    await rig.session(),
    await rig.session(),
  ];
  await waiting.untilAsked({tool: 'deploy', ask: true});
  await running.hold();
  const list = async (params: object) => {
    const found = await pages(cursor => rig.daemon.call('agent/sessions', {...params, cursor}), 'sessions');
    return found.flat().map(state => state.sessionId);
  };

  t.deepEqual(await list({limit: 1}), [running.id, waiting.id, idle.id, inSub.id]);
  t.deepEqual(await list({cwd: rig.path('sub')}), [inSub.id]);
  t.deepEqual(await list({status: 'waiting'}), [waiting.id]);
  t.deepEqual(await list({status: 'idle', cwd: '.'}), [idle.id]);
  t.deepEqual((await rig.daemon.call('agent/sessions', {status: 'waiting'})).sessions, [await waiting.state()]);
});

test('the state holds the title, the plan, the fill of the context and the last answer, across a restart', async t => {
  const {rig, session} = await begin(t, {settings: {title: 'Old'}});
  const plan = [{content: 'test it', status: 'in_progress', priority: 'medium'}];
  await session.run({plan}, {say: 'first'}, {tool: 'look'}, {say: 'last'}, {tool: 'look'}, {cost: 0, used: 7, size: 9});
  await session.call('rename', {title: ' New '});

  const state = await session.state();

  t.like(state, {title: 'New', plan, context: {used: 7, size: 9}, lastRun: {text: 'last'}});
  const restarted = await rig.restart(session, 'SIGKILL');
  t.deepEqual(await restarted.state(), state);
  await restarted.call('rename');
  t.false('title' in (await restarted.state()));
});

test('a wait holds nothing back, and can be cancelled', async t => {
  const {session, daemon} = await begin(t);
  await session.hold();

  const waiting = daemon.request('agent/wait', {sessionId: session.id}, 'the wait');
  t.is((await session.state()).status, 'running');
  daemon.send({jsonrpc: '2.0', method: '$/cancelRequest', params: {id: 'the wait'}});

  t.is((await waiting).error.data.code, 'cancelled');
  t.is((await session.state()).status, 'running');
});
