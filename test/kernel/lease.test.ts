import test from 'ava';
import {Kernel, startKernel, toRunning} from './kernel.js';

const past = '2001-01-01T00:00:00Z';

const acquire = (kernel: Kernel, lease_id: string, mode: string, fields: object = {}, envelope?: object) =>
  kernel.outcome('acquire_lease', {lease_id, mode, scope: 'db', ...fields}, envelope);

test.serial(
  'an exclusive lease excludes every other on its resource, in any project, until it is released',
  async t => {
    const kernel = startKernel(t);
    await acquire(kernel, 'first', 'exclusive');

    t.like(await kernel.refusal('acquire_lease', {lease_id: 'next', mode: 'shared', scope: 'db'}), {
      code: 'lease_conflict',
      retry: 'after_backoff',
      detail: {mode: 'exclusive', lease_id: 'first'},
    });
    t.is(await acquire(kernel, 'next', 'exclusive', {}, {project_id: 'other'}), 'lease_conflict');
    t.is(await acquire(kernel, 'narrower', 'exclusive', {path: ''}), 'applied');
    t.is(await acquire(kernel, 'by repo', 'exclusive', {scope: null, repo: 'db'}), 'applied');
    t.is(await acquire(kernel, 'of nothing', 'exclusive', {scope: null}), 'applied');
    t.is(await acquire(kernel, 'of nothing too', 'exclusive', {scope: null}), 'applied');

    await kernel.apply('release_lease', {lease_id: 'first', expected_version: 1});
    t.is(await acquire(kernel, 'next', 'exclusive'), 'applied');
    t.true(
      BigInt((await kernel.get('lease', 'next')).fence_token) >
        BigInt((await kernel.get('lease', 'first')).fence_token),
    );
    for (const type of ['renew_lease', 'release_lease', 'expire_lease']) {
      t.is(await kernel.outcome(type, {lease_id: 'first', expected_version: 2}), 'illegal_edge');
    }
    t.is(await acquire(kernel, 'third', 'exclusive'), 'lease_conflict');
  },
);

test.serial('shared leases keep an exclusive one out until the last has gone', async t => {
  const kernel = startKernel(t);
  t.is(await acquire(kernel, 'a', 'shared'), 'applied');
  t.is(await acquire(kernel, 'b', 'shared', {expires_at: '2090-01-01T00:00:00Z'}), 'applied');

  await kernel.apply('expire_lease', {lease_id: 'a', expected_version: 1});
  t.is(await acquire(kernel, 'c', 'exclusive'), 'lease_conflict');
  await kernel.apply('release_lease', {lease_id: 'b', expected_version: 1});
  t.is(await acquire(kernel, 'c', 'exclusive'), 'applied');
});

test.serial('an overdue lease gives way at once: it expires, and its running attempt becomes unknown', async t => {
  const kernel = startKernel(t);
  await acquire(kernel, 'old', 'exclusive');
  await kernel.attempt('running', toRunning, {worktree_lease_id: 'old'});
  await kernel.attempt('queued', [], {worktree_lease_id: 'old'});
  await kernel.attempt('done', [...toRunning, 'succeeded'], {worktree_lease_id: 'old'});

  const [, outcome] = await Promise.all([
    kernel.apply('renew_lease', {lease_id: 'old', expected_version: 1, expires_at: past}),
    acquire(kernel, 'new', 'exclusive', {}, {project_id: 'other'}),
  ]);

  t.is(outcome, 'applied');
  t.deepEqual(await kernel.ids('lease', {state: 'held'}), ['new']);
  t.deepEqual(await kernel.ids('lease', {state: 'expired'}), ['old']);
  t.deepEqual(
    (await kernel.list('attempt')).map(attempt => attempt.state),
    ['succeeded', 'queued', 'unknown'],
  );
});

test.serial('a lease that nobody wants expires by the clock', async t => {
  const kernel = startKernel(t);
  await kernel.daemon.call('kernel/subscribe_events');
  await acquire(kernel, 'brief', 'exclusive', {expires_at: new Date(Date.now() + 100).toISOString()});

  await kernel.daemon.notified('kernel/events', ({events}) =>
    events.some((e: any) => e.event_type === 'lease_expired'),
  );

  t.like(await kernel.get('lease', 'brief'), {state: 'expired', version: 2});
});

test.serial('twenty daemons racing for one exclusive lease give one holder', async t => {
  const first = startKernel(t);
  const kernels = [first, ...Array.from({length: 19}, () => new Kernel(first.daemon.another()))];
  await Promise.all(kernels.map((kernel, index) => kernel.apply('create_task', {task_id: `ready ${index}`})));

  for (const scope of ['one', 'two', 'three']) {
    const outcomes = await Promise.all(
      kernels.map((kernel, index) => acquire(kernel, `${scope} ${index}`, 'exclusive', {scope})),
    );

    t.deepEqual(outcomes.toSorted(), ['applied', ...Array(19).fill('lease_conflict')]);
    t.deepEqual(await first.ids('lease', {scope}), [`${scope} ${outcomes.indexOf('applied')}`]);
  }
});
