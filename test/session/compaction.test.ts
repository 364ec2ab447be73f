import test from 'ava';
import {script} from '../support/fake.js';
import {begin, held, rowsOf} from '../support/sessions.js';

test('an engine that compacts does so itself, with the instruction, and the transcript becomes its summary', async t => {
  const {rig, session} = await begin(t, {fake: {compact: 'instructed'}});
  await session.run('the apple');
  const [, last] = await session.messages();

  const result = await session.call('compact_session', {instruction: 'keep fruit'});

  const [summary, ...others] = await session.messages();
  const ids = {summaryMessageId: summary.id, compactedThroughMessageId: last.id};
  t.like(result, {status: 'completed', ...ids});
  t.deepEqual(session.events('session_compacted')[0].payload, ids);
  t.deepEqual([summary.content, others], [[{type: 'text', text: 'summary of 2 messages: keep fruit'}], []]);
  t.deepEqual(await session.echo('context'), [{role: 'user', text: 'summary of 2 messages: keep fruit'}]);
  t.is(rig.pids.length, 1);
});

test('the session is idle when compact_session replies, so a prompt can follow at once', async t => {
  const {session} = await begin(t, {fake: {stubborn: true}});
  await session.run('the apple');

  const {runId} = await session.call('compact_session');

  t.like(await session.state(), {status: 'idle', lastRun: {runId, status: 'completed'}});
});

for (const compact of [undefined, 'bare'] as const) {
  const engine = compact ? 'whose compaction takes no instruction' : 'with no compaction';
  test(`an engine ${engine} writes a summary, and a new session starts from it`, async t => {
    const {rig, session} = await begin(t, {fake: {compact, resumes: true}});
    await session.run('the apple');

    await session.call('compact_session', {instruction: script({say: 'a fruit was named'})});

    await session.ended();
    t.deepEqual(await session.texts(), ['a fruit was named']);
    t.deepEqual(await session.echo('context'), []);
    t.regex(rig.prompts[2]!, /a fruit was named/);
    t.notRegex(rig.prompts[2]!, /apple/);
  });
}

test('a follow-up and a steer sent during a compaction are delivered once, after it', async t => {
  const {rig, session} = await begin(t);
  await session.run('the apple');
  const compacted = session.call('compact_session', {instruction: script({waitFor: 'release'}, {say: 'summary'})});

  await session.call('follow_up', {text: 'the pear'});
  await session.call('steer', {text: 'the plum'});
  session.release();

  t.like(await compacted, {status: 'completed'});
  await session.ended();
  t.deepEqual(await session.texts(), ['summary', 'the plum', 'ok', 'the pear', 'ok']);
  t.regex(rig.prompts[2]!, /summary.*the plum$/s);
  t.deepEqual(rig.prompts.slice(3), ['the pear']);
});

test('a compaction that is aborted, fails or says nothing leaves the transcript as it was', async t => {
  const {session} = await begin(t);
  await session.run('the apple');
  const compact = (instruction: string) => session.call('compact_session', {instruction});

  const [aborted] = await Promise.all([compact(script(...held)), session.call('abort')]);
  const failed = await compact(script({say: 'half a summ'}, {fail: 'no good'}));
  const silent = await compact(script({think: 'nothing to say'}));

  t.deepEqual([aborted.status, failed.status, silent.status], ['cancelled', 'failed', 'failed']);
  t.deepEqual(await session.texts(), ['the apple', 'ok']);
  t.deepEqual(session.events('session_compacted'), []);
});

test('no tool is allowed while a summary is written', async t => {
  const {session, daemon} = await begin(t, {settings: {approvals: 'allow'}});
  await session.run('the apple');

  await session.call('compact_session', {instruction: script({permission: {toolCallId: 'a'}})});

  t.deepEqual(await session.texts(), ['denied']);
  t.like(await rowsOf(daemon, 'receipt', {action: 'approval'}), [{to: 'deny'}]);
});

test('a fork from before a compaction brings the transcript back, and one at the summary is refused', async t => {
  const {session} = await begin(t);
  await session.run('the apple');
  const [, answer] = await session.messages();
  const {summaryMessageId} = await session.call('compact_session');
  await session.ended();

  t.is(await session.refused('fork_session', {fromMessageId: summaryMessageId}), 'invalid_request');
  await session.call('fork_session', {fromMessageId: answer.id});

  t.deepEqual(await session.texts(), ['the apple', 'ok']);
});

test('the shell engine has nothing to compact', async t => {
  const {session} = await begin(t, {settings: {profileId: 'shell', approvals: 'allow'}});
  await session.run('true');

  t.is(await session.refused('compact_session'), 'invalid_request');
});
