import {createHash} from 'node:crypto';
import test from 'ava';
import {script} from '../support/fake.js';
import {scratchRepository} from '../support/git.js';
import {amendAttempt, begin, blobText, held, loggedFor, pathOf, rowOf, rowsOf} from '../support/sessions.js';

test('an accepted prompt is an attempt that is starting, under a task that is working', async t => {
  const {session, daemon} = await begin(t, {fake: {hang: true}});

  const {runId, attemptId} = await session.call('prompt', {text: 'hello'});

  const {status, taskId, ...state} = await session.state();
  t.deepEqual([status, state.runId], ['running', runId]);
  t.like(await rowOf(daemon, 'attempt', attemptId), {state: 'starting', task_id: taskId, engine: 'fake'});
  t.is((await rowOf(daemon, 'task', taskId)).state, 'working');
  t.deepEqual(await rowsOf(daemon, 'engine_session'), []);
});

test('a run has an engine session and a dispatch node, and run_finished comes after all its rows', async t => {
  const {session, daemon} = await begin(t);
  const {attemptId: attempt_id} = await session.hold([], [{say: 'done'}]);
  t.is((await rowOf(daemon, 'attempt', attempt_id)).state, 'running');
  t.like(await rowsOf(daemon, 'engine_session', {attempt_id, open: true}), [{engine: 'fake'}]);
  t.is((await rowsOf(daemon, 'dispatch_node', {attempt_id})).length, 1);

  session.release();
  await session.event('run_finished');

  const {watermark} = await daemon.call('kernel/watermark');
  t.like((await loggedFor(daemon, 'session', session.id)).at(-1), {
    event_type: 'run_finished',
    global_sequence: watermark,
  });
  const [evidence, ...others] = await rowsOf(daemon, 'evidence');
  const transcript = await blobText(daemon, evidence.ref);
  const address = `sha256:${createHash('sha256').update(transcript).digest('hex')}`;
  t.like(evidence, {kind: 'transcript', ref: address, digest: address});
  t.deepEqual(others, []);
  const lines = transcript.trim().split('\n');
  t.like(
    lines.map(line => JSON.parse(line)),
    await session.messages(),
  );
  t.like(await rowOf(daemon, 'attempt', attempt_id), {state: 'succeeded', result_valid: true});
  t.deepEqual(await rowsOf(daemon, 'engine_session', {open: true}), []);
});

test("in a git workspace, a run that changed files leaves its own diff, and none of the user's", async t => {
  const cwd = scratchRepository({'a.txt': 'one\n'});
  const {session, daemon} = await begin(t, {cwd, settings: {profileId: 'shell', approvals: 'allow'}});
  await session.run('echo earlier > b.txt');
  await session.run('cat a.txt');
  t.is((await rowsOf(daemon, 'evidence', {kind: 'diff'})).length, 1);

  const {attemptId, status} = await session.run('echo two >> a.txt; exit 3');

  const [, {ref}] = await rowsOf(daemon, 'evidence', {kind: 'diff'});
  const diff = await blobText(daemon, ref);
  t.regex(diff, /^\+two$/m);
  t.notRegex(diff, /earlier/);
  t.is(status, 'failed');
  t.like(await rowOf(daemon, 'attempt', attemptId), {state: 'failed', exit_code: 3, result_valid: false});
});

test('a session keeps its project, and gets a new task once its last has ended', async t => {
  const {rig, daemon} = await begin(t);
  await daemon.call('initialize', {project_id: 'acme'});
  const session = await rig.session();
  await session.hold();
  const {taskId} = await session.state();
  await daemon.call('kernel/transition_task', {task_id: taskId, to: 'completed', expected_version: 2});
  session.release();
  t.is((await session.ended()).status, 'completed');

  const {attemptId} = await session.via(rig.another()).run('again');

  const next = (await session.state()).taskId;
  t.not(next, taskId);
  t.like(await rowsOf(daemon, 'attempt', {project: 'acme', task_id: next}), [{id: attemptId}]);
});

test("a prompt can run as a harness's own queued attempt, once", async t => {
  const {session, daemon} = await begin(t);
  await daemon.call('kernel/create_task', {task_id: 'mine'});
  await daemon.call('kernel/create_attempt', {attempt_id: 'try-1', task_id: 'mine', engine: 'fake'});
  t.is(await session.refused('prompt', {text: 'hello', attemptId: 'try-2'}), 'not_found');

  t.like(await session.call('prompt', {text: 'hello', attemptId: 'try-1'}), {attemptId: 'try-1'});

  t.like(await session.ended(), {attemptId: 'try-1', status: 'completed'});
  t.like(await rowsOf(daemon, 'attempt'), [{id: 'try-1', task_id: 'mine', state: 'succeeded'}]);
  t.is(await session.refused('prompt', {text: 'hello', attemptId: 'try-1'}), 'invalid_request');
});

test('a client may move a supervised attempt only to canceling, which aborts the run', async t => {
  const {rig, session, daemon} = await begin(t);
  const {attemptId} = await session.hold();
  const other = rig.another();

  for (const to of ['succeeded', 'failed', 'unknown']) {
    t.is(await amendAttempt(other, 'transition_attempt', attemptId, {to}), 'authority');
  }
  t.is(await amendAttempt(other, 'transition_attempt', attemptId, {to: 'canceling'}), 'applied');

  t.like(await session.ended(), {status: 'cancelled', error: {code: 'aborted'}});
  t.deepEqual((await pathOf(daemon, 'attempt', attemptId)).slice(3), ['canceling', 'canceled']);
});

test('a run still ends well after a client has closed or annotated its rows', async t => {
  const {session, daemon} = await begin(t);
  const {runId, attemptId} = await session.hold();
  const [{id}] = await rowsOf(daemon, 'engine_session');
  await daemon.call('kernel/close_engine_session', {engine_session_id: id});
  await amendAttempt(daemon, 'record_attempt_outcome', attemptId, {result_valid: false});
  await daemon.call('kernel/record_evidence', {evidence_id: `transcript:${runId}`, kind: 'note', ref: 'mine'});

  session.release();

  t.is((await session.ended()).status, 'completed');
  const attempt = await rowOf(daemon, 'attempt', attemptId);
  t.like(attempt, {state: 'succeeded', result_valid: true});
  t.regex(await blobText(daemon, attempt.evidence_manifest_ref), /held/);
});

test("a run is stopped when its attempt's lease runs out", async t => {
  const {session, daemon} = await begin(t);
  await daemon.call('kernel/create_task', {task_id: 'mine'});
  await daemon.call('kernel/acquire_lease', {lease_id: 'tree', mode: 'exclusive', scope: 'tree'});
  await daemon.call('kernel/create_attempt', {
    attempt_id: 'a',
    task_id: 'mine',
    engine: 'x',
    worktree_lease_id: 'tree',
  });
  const {runId} = await session.call('prompt', {text: script(...held), attemptId: 'a'});
  await session.isHeld(runId);

  const expires_at = new Date(Date.now() + 1000).toISOString();
  await daemon.call('kernel/renew_lease', {lease_id: 'tree', expected_version: 1, expires_at});

  t.regex((await session.ended()).error.message, /lease/);
  t.is((await rowOf(daemon, 'attempt', 'a')).state, 'unknown');
});
