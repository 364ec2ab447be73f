import test from 'ava';
import {operator, startKernel, toRunning} from './kernel.js';

const halt = {command_id: 'halt', kind: 'pause', targets: ['run']};
const key = {idempotency_key: 'k'};

test.serial('a refused stop leaves one receipt and one item, and the same key succeeds once granted', async t => {
  const kernel = startKernel(t);
  const mark = await kernel.watermark();
  const issued_at = '2020-01-01T00:00:00.000Z';

  const refusal = await kernel.refusal('issue_command', halt, {...key, issued_at});
  await kernel.refusal('issue_command', halt, key);

  t.like(refusal, {code: 'authority', detail: {action_class: 'stop', subject: 'command/halt'}});
  t.deepEqual(
    (await kernel.eventsAfter(mark)).map(event => event.event_type),
    ['receipt_recorded', 'attention_raised'],
  );
  t.like(await kernel.get('attention_item', 'page:stop:command/halt'), {raised_by: operator, raised_at: issued_at});

  await kernel.grantStop();
  const event = await kernel.apply('issue_command', halt, key);
  t.deepEqual(await kernel.apply('issue_command', halt, key), event);

  const receipt = {actor: operator, action: 'stop', subject_type: 'command', subject_id: 'halt'};
  t.deepEqual(await kernel.list('receipt'), [
    {id: 'receipt:default:k', ...receipt, observed_basis: 'no matching unexpired scoped grant', ts: issued_at},
    {id: 'receipt:default:k#2', ...receipt, observed_basis: 'matching unexpired scoped grant', ts: event.occurred_at},
  ]);
  t.deepEqual(await kernel.ids('attention_item', {unresolved: true}), ['page:stop:command/halt']);
});

test.serial('a stop that is refused again after its item was resolved raises a new one each time', async t => {
  const kernel = startKernel(t);
  const command_id = 'c'.repeat(1024);

  for (const suffix of ['', '#2', '#3', '#4', '#5', '#6', '#7']) {
    await kernel.refusal('issue_command', {...halt, command_id}, key);
    const open = await kernel.ids('attention_item', {unresolved: true});
    t.deepEqual(open, [`page:stop:command/${command_id}${suffix}`]);
    await kernel.apply('resolve_attention', {attention_item_id: open[0]});
  }
});

test.serial(
  'a grant counts only for its grantee, class, scope and project, and until it ends by either clock',
  async t => {
    const kernel = startKernel(t);
    await kernel.grantStop({grantee: {kind: 'operator'}});
    await kernel.grantStop({action_class: 'deploy'});
    await kernel.grantStop({scope: 'hal'});
    await kernel.grantStop({scope: 'run'});
    await kernel.grantStop({}, {project_id: 'other'});
    await kernel.grantStop({expires_at: '2010-01-01T00:00:00Z'});
    await kernel.grantStop({authority_grant_id: 'revoked'});
    await kernel.apply('revoke_authority', {authority_grant_id: 'revoked'});
    t.is(await kernel.outcome('issue_command', halt), 'authority');
    t.is(await kernel.outcome('issue_command', halt, {issued_at: '2009-01-01T00:00:00Z'}), 'authority');

    const timed = {scope: 'halt', expires_at: '2090-01-01T00:00:00Z'};
    await kernel.grantStop({...timed, authority_grant_id: 'twin'});
    await kernel.grantStop(timed);
    await kernel.apply('revoke_authority', {authority_grant_id: 'twin'});
    t.is(await kernel.outcome('issue_command', halt, {issued_at: timed.expires_at}), 'authority');
    t.is(await kernel.outcome('issue_command', halt), 'applied');
  },
);

test.serial('a stop is clean only if every target was canceled after it was issued', async t => {
  const kernel = startKernel(t);
  await kernel.grantStop();
  await kernel.attempt('early', ['canceled']);
  await kernel.attempt('run', toRunning);
  await kernel.attempt('failed', [...toRunning, 'failed']);
  const stops = {clean: ['run'], early: ['run', 'early'], failed: ['failed'], unknown: ['run', 'nobody']};
  for (const [command_id, targets] of Object.entries(stops)) {
    await kernel.apply('issue_command', {command_id, kind: 'pause', targets});
    await kernel.move('command', command_id, ['targeted', 'signaled']);
  }
  const clean = (command_id: string) =>
    kernel.outcome('record_command_outcome', {command_id, expected_version: 3, outcome: 'clean'});

  t.is(await clean('clean'), 'validation');
  await kernel.move('attempt', 'run', ['canceling', 'canceled']);
  await kernel.apply('record_attempt_outcome', {attempt_id: 'early', expected_version: 2});

  t.deepEqual(await Promise.all(Object.keys(stops).map(clean)), ['applied', 'validation', 'validation', 'validation']);
  const skip = {command_id: 'early', to: 'verification_complete', expected_version: 3};
  t.is(await kernel.outcome('transition_command', skip), 'validation');
});
