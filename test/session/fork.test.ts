import test from 'ava';
import {begin, held, newId, type Session} from '../support/sessions.js';

async function converse(session: Session) {
  await session.run('the apple');
  await session.run('the pear');
  return (await session.messages()).map(message => message.id);
}

test('a fork holds the past and nothing later, and the old branch is as it was', async t => {
  const {rig, session} = await begin(t);
  const [, fromMessageId] = await converse(session);

  const {branchId} = await session.call('fork_session', {fromMessageId});

  t.deepEqual((await session.event('session_forked')).payload, {sourceBranchId: session.id, branchId, fromMessageId});
  t.is((await session.state()).activeBranchId, branchId);
  await session.run('the plum');
  t.deepEqual(await session.texts(), ['the apple', 'ok', 'the plum', 'ok']);
  t.regex(rig.prompts[2]!, /the apple.*the plum$/s);
  t.notRegex(rig.prompts[2]!, /pear/);

  await session.call('switch_branch', {branchId: session.id});
  await session.run('the fig');
  t.deepEqual(await session.texts('user'), ['the apple', 'the pear', 'the fig']);
  t.regex(rig.prompts[3]!, /the apple.*the pear.*the fig$/s);
  t.notRegex(rig.prompts[3]!, /plum/);
});

test('an engine that forks does so itself at the end of a turn, and is seeded anywhere else', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true, fork: true}});
  const [, endOfTurn, midTurn] = await converse(session);
  const heard = async () => (await session.echo('context')).map((entry: any) => entry.text);

  await session.call('fork_session', {fromMessageId: endOfTurn});
  t.deepEqual(await heard(), ['the apple', 'ok']);
  t.is(rig.heard('session/fork').length, 1);
  t.falsy((await session.state()).seeded);

  await session.call('switch_branch', {branchId: session.id});
  t.deepEqual(await heard(), ['the apple', 'ok', 'the pear', 'ok']);

  await session.call('fork_session', {fromMessageId: midTurn});
  await session.run('the plum');
  t.regex(rig.prompts.at(-1)!, /the pear\n<\/user>\n<\/history>.*the plum$/s);
  t.true((await session.state()).seeded);
});

test('a fork before a message leaves it out, even when it is the first', async t => {
  const {rig, session} = await begin(t, {fake: {resumes: true}});
  const [first, , second] = await converse(session);

  await session.call('fork_session', {beforeMessageId: second});
  t.deepEqual(await session.texts(), ['the apple', 'ok']);
  await session.call('fork_session', {beforeMessageId: first});
  t.deepEqual(await session.texts(), []);

  t.deepEqual(await session.echo('context'), []);
  t.notRegex(rig.prompts[2]!, /apple/);
});

test('the tree names every branch, its source and its last record', async t => {
  const {session} = await begin(t);
  const [first, second] = await converse(session);
  const [one, two] = [newId(), newId()];
  await session.call('fork_session', {fromMessageId: second, branchId: one});
  await session.call('fork_session', {fromMessageId: first, branchId: two});
  await session.call('switch_branch', {branchId: one});

  const tree = await session.call('tree');

  const records = await session.records();
  const recordOf = (id: string) => records.find(record => record.payload.message?.id === id).recordId;
  const leafOf = (id: string) => records.findLast(record => record.branchId === id).recordId;
  const branch = (branchId: string, fromRecordId: string) => ({
    branchId,
    fromRecordId,
    leafRecordId: leafOf(branchId),
    active: branchId === one,
  });
  t.deepEqual(tree, {
    sessionId: session.id,
    activeBranchId: one,
    branches: [
      branch(session.id, records[0].recordId),
      {...branch(one, recordOf(second)), sourceBranchId: session.id},
      {...branch(two, recordOf(first)), sourceBranchId: one},
    ],
  });
});

test('a fork is refused off the active branch, under a taken id, and between a call and its result', async t => {
  const {rig, session} = await begin(t);
  await session.run({tool: 'build', output: 'built'}, {say: 'done'});
  const [, call, result, done] = (await session.messages()).map(message => message.id);

  t.is(await session.refused('fork_session', {fromMessageId: call}), 'invalid_request');
  t.is(await session.refused('fork_session', {beforeMessageId: result}), 'invalid_request');
  t.is(await session.refused('fork_session', {fromMessageId: result, branchId: session.id}), 'invalid_request');
  t.is(await (await rig.session()).refused('fork_session', {fromMessageId: result}), 'not_found');
  const {branchId} = await session.call('fork_session', {fromMessageId: result});
  t.is(await session.refused('fork_session', {fromMessageId: result, branchId}), 'invalid_request');
  t.is(await session.refused('fork_session', {fromMessageId: done}), 'invalid_request');
  t.is(await session.refused('switch_branch', {branchId: newId()}), 'not_found');
  await session.prompt(...held);
  t.is(await session.refused('switch_branch', {branchId: session.id}), 'run_already_active');
});
