import test from 'ava';
import {type Kernel, startKernel} from './kernel.js';

const createTasks = (kernel: Kernel, ids: string[], fields = {}) =>
  Promise.all(ids.map(task_id => kernel.apply('create_task', {task_id, ...fields})));

const numbered = (count: number) => Array.from({length: count}, (_, index) => String(index).padStart(4, '0'));

test.serial('rows are paged in the byte order of their ids, and a full page has a cursor', async t => {
  const kernel = startKernel(t);
  await createTasks(kernel, ['😀', 'a', '\uffee', 'B']);
  const page = async (params: object) => {
    const {records, next_cursor} = await kernel.daemon.call('kernel/list_projection', {projection: 'task', ...params});
    return [records.map((record: any) => record.task.id), next_cursor];
  };

  t.deepEqual(await page({cursor: null}), [['B', 'a', '\uffee', '😀'], undefined]);
  t.deepEqual(await page({limit: 0}), [['B'], 'B']);
  t.deepEqual(await page({limit: 2, cursor: 'a'}), [['\uffee', '😀'], '😀']);
  t.deepEqual(await page({limit: 2, cursor: '😀'}), [[], undefined]);
  await createTasks(kernel, numbered(300));
  t.deepEqual(await page({}), [numbered(256), '0255']);
});

test.serial('pages of rows and of events are cut at 2 MiB, and say where to go on', async t => {
  const kernel = startKernel(t);
  await createTasks(kernel, numbered(50), {title: 'x'.repeat(60_000)});

  const rows = await kernel.daemon.call('kernel/list_projection', {projection: 'task'});
  const log = await kernel.daemon.call('kernel/read_events', {limit: 1000});

  for (const items of [rows.records, log.events]) t.true(items.length > 25 && JSON.stringify(items).length <= 2 ** 21);
  t.is(rows.next_cursor, rows.records.at(-1).task.id);
  t.is(log.cursor, log.events.at(-1).global_sequence);
});

test.serial('where filters by state, project, parent and flag, and refuses a field that does not apply', async t => {
  const kernel = startKernel(t);
  await kernel.attempt('a', ['leased']);
  await kernel.attempt('b');
  await kernel.apply('create_task', {task_id: 'c'}, {project_id: 'other'});
  await kernel.apply('open_gate', {gate_id: 'g', attempt_id: 'b'});
  for (const id of ['open', 'done'])
    await kernel.apply('raise_attention', {attention_item_id: id, kind: 'k', summary: ''});
  await kernel.apply('resolve_attention', {attention_item_id: 'done'});

  t.deepEqual(await kernel.ids('task', {project: 'other'}), ['c']);
  t.deepEqual(await kernel.ids('task', {project_id: 'default', state: 'submitted'}), ['a', 'b']);
  t.deepEqual(await kernel.ids('attempt', {state: 'queued'}), ['b']);
  t.deepEqual(await kernel.ids('attempt', {task_id: 'a', state: null}), ['a']);
  t.deepEqual(await kernel.ids('attempt', {task_id: 'a', state: 'queued'}), []);
  t.deepEqual(await kernel.ids('gate', {attempt_id: 'b', verdict: 'pending'}), ['g']);
  t.deepEqual(await kernel.ids('attention_item', {unresolved: true}), ['open']);
  t.deepEqual(await kernel.ids('attention_item', {unresolved: false, kind: 'k'}), ['done']);
  for (const where of [
    {title: 'x'},
    {title: null},
    {attempt_id: 'a'},
    {state: 1},
    {state: '\ud800'},
    {project: 'a', project_id: 'b'},
  ]) {
    t.like(await kernel.daemon.refusal('kernel/list_projection', {projection: 'task', where}), {code: 'validation'});
  }
});

test.serial('get_projection names its kind, and shows only the fifteen projections', async t => {
  const kernel = startKernel(t);
  await createTasks(kernel, ['x']);
  const get = (projection: string, id: string) => kernel.daemon.request('kernel/get_projection', {projection, id});

  t.like((await get('task', 'x')).result, {type: 'projection', record: {projection_type: 'task', task: {id: 'x'}}});
  t.is((await get('task', 'X')).error.data.code, 'not_found');
  t.is((await get('kernel', 'singleton')).error.data.code, 'validation');
});

test.serial('read_events pages the log, whole or of one aggregate', async t => {
  const kernel = startKernel(t);
  await kernel.attempt('x', ['leased']);
  const read = async (params: object) => {
    const {events, cursor, watermark} = await kernel.daemon.call('kernel/read_events', {limit: 9, ...params});
    return [events.map((event: any) => event.event_id), cursor, watermark];
  };

  t.deepEqual(await read({limit: 2}), [['kernel:singleton:1', 'kernel:singleton:2'], '2', '5']);
  t.deepEqual(await read({cursor: '2', limit: 1}), [['task:x:1'], '3', '5']);
  t.deepEqual(await read({limit: 0}), [[], undefined, '5']);
  t.deepEqual(await read({cursor: '18446744073709551615'}), [[], undefined, '5']);
  t.deepEqual(await read({aggregate_type: 'task'}), [['task:x:1'], '3', '5']);
  t.deepEqual(await read({aggregate_type: 'attempt', aggregate_id: 'x', cursor: '4'}), [['attempt:x:2'], '5', '5']);
  t.like(await kernel.daemon.refusal('kernel/read_events', {cursor: 2, limit: 1}), {code: 'validation'});
});
