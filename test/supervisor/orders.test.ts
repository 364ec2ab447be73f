import test from 'ava';
import type {Daemon} from '../support/daemon.js';
import {script} from '../support/fake.js';
import {begin, held, newId, pathOf, reaches, rowOf, type Session} from '../support/sessions.js';

const mayStop = (daemon: Daemon) =>
  daemon.call('kernel/grant_authority', {authority_grant_id: 'g', grantee: {kind: 'operator'}, action_class: 'stop'});

const stopOrder = (command_id: string, ...targets: string[]) => ({command_id, kind: 'stop_attempt', targets});

const post = (session: Session, message_id: string, fields: object) =>
  session.daemon.call('kernel/send_message', {message_id, recipient: `session/${session.id}`, ...fields});

test('a stop command needs authority, and then stops runs of several daemons and is verified clean', async t => {
  const {rig, session, daemon} = await begin(t);
  const other = await rig.session({}, rig.another());
  const targets = [(await session.hold()).attemptId, (await other.untilAsked({tool: 'deploy', ask: true})).attemptId];
  t.is((await daemon.refusal('kernel/issue_command', stopOrder('refused', ...targets))).code, 'authority');
  t.is((await session.state()).status, 'running');
  await mayStop(daemon);

  await daemon.call('kernel/issue_command', stopOrder('stop', ...targets));

  t.like([await session.ended(), await other.ended()], [{status: 'cancelled'}, {status: 'cancelled'}]);
  t.like(await rowOf(daemon, 'command', 'stop'), {state: 'verification_complete', outcome: 'clean'});
  t.deepEqual(await pathOf(daemon, 'command', 'stop'), ['targeted', 'signaled']);
});

test('a stop command is not called clean if a target had already ended, and never stops a later run', async t => {
  const {session, daemon} = await begin(t);
  await mayStop(daemon);
  const ended = await session.run('hello');
  const {attemptId} = await session.hold();

  await daemon.call('kernel/issue_command', stopOrder('late', ended.attemptId));
  t.like(await rowOf(daemon, 'command', 'late'), {state: 'verification_complete', outcome: 'unknown'});
  t.is((await rowOf(daemon, 'attempt', attemptId)).state, 'running');

  await daemon.call('kernel/issue_command', stopOrder('both', ended.attemptId, attemptId));
  await session.ended();
  t.like(await rowOf(daemon, 'command', 'both'), {state: 'verification_complete', outcome: 'partial'});
});

test("a stop command for a harness's own attempt is only bookkeeping", async t => {
  const {daemon} = await begin(t);
  await mayStop(daemon);
  await daemon.call('kernel/create_task', {task_id: 'mine'});
  await daemon.call('kernel/create_attempt', {attempt_id: 'try-1', task_id: 'mine', engine: 'own'});

  await daemon.call('kernel/issue_command', stopOrder('stop', 'try-1'));

  t.is((await rowOf(daemon, 'command', 'stop')).state, 'issued');
  t.is((await rowOf(daemon, 'attempt', 'try-1')).state, 'queued');
});

test('a message to an idle session starts a run and is driven to applied, once', async t => {
  const {rig, session, daemon} = await begin(t);
  const fields = {payload: {text: 'hello'}, envelope: {idempotency_key: 'once'}};

  await post(session, 'm', fields);
  await session.ended();
  await post(session, 'm', fields);
  await session.ended();

  t.deepEqual(rig.prompts, ['hello']);
  t.deepEqual(await pathOf(daemon, 'message', 'm'), ['delivered', 'acknowledged', 'applied']);
});

test('a message to a busy session is a follow-up, or a steer if it says so', async t => {
  const {rig, session, daemon} = await begin(t);
  const {runId} = await session.hold();
  const other = session.via(rig.another());

  await post(other, 'later', {payload: {ticket: 7}});
  t.is((await rowOf(daemon, 'message', 'later')).state, 'accepted');
  await post(other, 'now', {kind: 'steer', payload: 'turn left'});

  t.like(await session.ended(), {runId, status: 'completed'});
  t.deepEqual(rig.prompts.slice(1), ['turn left', '{"ticket":7}']);
  for (const id of ['later', 'now']) t.is((await rowOf(daemon, 'message', id)).state, 'applied');
});

test('a message that is still waiting at its deadline becomes a dead letter, and is never delivered', async t => {
  const {rig, session, daemon} = await begin(t);
  await session.hold();

  await post(session, 'm', {payload: 'stale', deadline: new Date(Date.now() + 500).toISOString()});

  t.regex((await reaches(daemon, 'message', 'm', 'dead_letter')).dead_letter_reason, /deadline/);
  t.deepEqual((await session.state()).queued, []);
  session.release();
  await session.ended();
  t.is(rig.prompts.length, 1);
});

test('a message that cannot be delivered, or whose run is aborted, is a dead letter that says why', async t => {
  const {session, daemon} = await begin(t);
  await post(session, 'lost', {payload: 'hello', recipient: `session/${newId()}`});
  await post(session, 'empty', {});
  await post(session, 'foreign', {payload: 'hello', envelope: {project_id: 'other'}});
  await post(session, 'begun', {payload: script(...held)});
  await post(session, 'queued', {payload: 'hello'});

  await session.call('abort');
  await session.ended();

  const reasons = {lost: /no session/, empty: /payload/, foreign: /project/, begun: /cancelled/, queued: /aborted/};
  for (const [id, reason] of Object.entries(reasons)) {
    const message = await rowOf(daemon, 'message', id);
    t.is(message.state, 'dead_letter');
    t.regex(message.dead_letter_reason, reason);
  }
});

test('a message for a session whose daemon has just died starts a run of its own', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  const other = session.via(rig.another());
  await Promise.all([session.run('hello'), other.state()]);
  await session.hold();
  await session.daemon.kill();

  await post(other, 'm', {payload: script({say: 'got it'})});

  t.like(await other.ended(), {status: 'completed', text: 'got it'});
});
