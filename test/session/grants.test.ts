import {symlinkSync} from 'node:fs';
import test from 'ava';
import type {Step} from '../support/fake.js';
import {writeFiles} from '../support/scratch.js';
import {begin, rowsOf, type Session} from '../support/sessions.js';

const command = (text: string): Step => ({tool: 'bash', kind: 'execute', input: {command: text}, ask: true});
const touching = (kind: string, ...locations: string[]): Step => ({tool: 'files', kind, locations, ask: true});

async function grant(session: Session, step: Step) {
  await session.answer((await session.untilAsked(step)).approvalId, 'allow_session');
  await session.ended();
}

/** Whether each call ran without a question. Every question is denied. */
async function covered(session: Session, ...steps: Step[]) {
  const outcomes: boolean[] = [];
  for (const step of steps) {
    const {runId} = await session.prompt(step);
    const isTelling = (event: any) => event.runId === runId && /approval_requested|run_finished/.test(event.type);
    const {type, payload} = await session.daemon.notified('agent/event', isTelling);
    if (type === 'approval_requested') await session.answer(payload.approvalId, 'deny');
    await session.ended();
    outcomes.push(type === 'run_finished');
  }
  return outcomes;
}

test('a grant covers exactly the same command, with a receipt for each use, and the engine is told "once"', async t => {
  const {rig, session, daemon} = await begin(t);
  await grant(session, command('npm test'));

  const others = ['npm test ', 'npm test; rm x', 'npm', 'NPM test'].map(command);
  t.deepEqual(await covered(session, command('npm test'), ...others), [true, false, false, false, false]);

  const [{id}] = await rowsOf(daemon, 'authority_grant');
  const allowed = (await rowsOf(daemon, 'receipt', {action: 'approval'})).filter(receipt => receipt.to === 'allow');
  t.deepEqual(
    allowed.map(receipt => receipt.actor),
    [{kind: 'operator'}, {kind: 'grant', id}],
  );
  t.notRegex(JSON.stringify(rig.heard()), /allow_always/);
});

test('a grant covers a path by whole segments, after ".." and links, and for one kind of access', async t => {
  const {rig, session} = await begin(t);
  writeFiles(rig.box.cwd, {'src/a': '', 'src-old/a': '', 'other/deep/a': ''});
  symlinkSync('../other/deep', rig.path('src/out'));
  symlinkSync('../other/new', rig.path('src/dangling'));
  symlinkSync('src', rig.path('in'));
  await grant(session, touching('edit', 'src'));
  const edit = (path: string) => touching('edit', path);
  const within = ['src/a', 'src/new/b', 'in/a', 'other/../src/a', rig.path('src/')].map(edit);
  const beyond = [
    ...['src-old/a', 'src/../other', 'src/out/a', 'src/out/../a', 'src/dangling', '.'].map(edit),
    touching('edit', 'src/a', 'other'),
    touching('edit'),
    touching('delete', 'src/a'),
  ];

  const outcomes = await covered(session, ...within, ...beyond);

  t.deepEqual(outcomes, [...within.map(() => true), ...beyond.map(() => false)]);
});

test('a grant for a call that names no command or path covers only the same input', async t => {
  const {session} = await begin(t);
  const post = (to: string): Step => ({tool: 'post', input: {to}, ask: true});
  await grant(session, post('staging'));

  t.deepEqual(await covered(session, post('staging'), post('production')), [true, false]);
});

test('a grant outlives a restart and a fork, but stays within its session and profile', async t => {
  const profiles = {other: {engine: 'fake'}};
  const {rig, session: first} = await begin(t, {config: {profiles}});
  await grant(first, command('make'));
  const session = await rig.restart(first, 'SIGKILL');
  await session.call('fork_session', {beforeMessageId: (await session.messages())[0].id});

  t.deepEqual(await covered(session, command('make')), [true]);
  t.deepEqual(await covered(await rig.session(), command('make')), [false]);
  await session.call('set_profile', {profileId: 'other'});
  t.deepEqual(await covered(session, command('make')), [false]);
});

test('a grant never overrides a policy of denial', async t => {
  const {rig, session} = await begin(t, {config: {profiles: {fake: {engine: 'fake'}}}});
  await grant(session, command('make'));
  rig.configure({config: {profiles: {fake: {engine: 'fake', approvals: 'deny'}}}});

  await (await rig.restart(session)).run(command('make'));

  const decisions = await session.via(rig.daemon).records('policy_decision_recorded');
  t.is(decisions[1].payload.decision, 'deny');
});

test('revoking a grant takes effect at once, in mid-run and from another daemon', async t => {
  const {rig, session, daemon} = await begin(t);
  await grant(session, command('make'));
  const {runId} = await session.hold([command('make')], [command('make')]);
  const [{id}] = await rowsOf(daemon, 'authority_grant');

  await rig.another().call('kernel/revoke_authority', {authority_grant_id: id});
  session.release();

  await session.asked(runId);
  t.deepEqual(
    (await session.records('policy_decision_recorded')).map(record => record.payload.decision),
    ['require_approval', 'allow', 'require_approval'],
  );
});
