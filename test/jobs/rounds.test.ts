import {existsSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {startDaemon} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';
import {git, scratchRepository} from '../support/git.js';
import {contentsOf, scratch} from '../support/scratch.js';
import {blobText, rowsOf} from '../support/sessions.js';
import {config, inRepository, runJob, summary} from './support.js';

const quoted = (text: string) => `'${text.replaceAll("'", String.raw`'\''`)}'`;
/** A gate that fails until the file exists. Its output is the script that makes the engine write it. */
const needs = (file: string) => ({
  kind: 'test',
  command: `test -f ${file} || { echo ${quoted(script({write: file, text: 'fixed', ask: true}))}; exit 1; }`,
});

test("a failed gate's output goes back to the engine, and the dirty checkout stays as it was", async t => {
  const cwd = scratchRepository();
  writeFileSync(join(cwd, 'README.md'), 'unsaved\n');
  const files = () =>
    Object.entries(contentsOf(cwd)).filter(([name]) => !name.startsWith('.git/') || name === '.git/index');
  const before = files();
  const daemon = inRepository(t, {cwd});
  const prompt = script({write: 'first.txt', text: 'one'}, {usage: {inputTokens: 10, outputTokens: 5}}, {say: 'tried'});

  const started = await daemon.call('work/run', {prompt, worktree: true, rounds: 3, gates: [needs('fix.txt')]});
  const job = await daemon.call('work/wait', {taskId: started.taskId});

  t.true(started.uncommittedLeftOut);
  t.deepEqual(summary(job), {state: 'completed', attempts: ['1 succeeded fail', '2 succeeded pass']});
  t.like(job.usage, {inputTokens: 10, outputTokens: 5});
  const [first, second] = job.attempts;
  t.is(git(cwd, 'rev-parse', second.branch), second.headSha);
  t.is(git(cwd, 'diff', '--name-only', 'main', second.branch), 'first.txt\nfix.txt');
  t.regex(await blobText(daemon, first.diffRef), /\+one/);
  t.regex(await blobText(daemon, first.gates[0].logRef), /\[exit code 1\]\n$/);
  const {events} = await daemon.call('kernel/read_events', {
    aggregate_type: 'attempt',
    aggregate_id: first.attemptId,
    limit: 99,
  });
  t.like(events.slice(-2), [
    {payload: {type: 'record_finding', round: 1, action: 'auto_fix', subject_ref: first.gates[0].logRef}},
    {payload: {type: 'record_round', round: 1, findings: {total: 1, auto_fix: 1, ask_user: 0, no_op: 0}}},
  ]);
  t.like(await rowsOf(daemon, 'task'), [{id: job.taskId, state: 'completed'}]);
  t.like(await rowsOf(daemon, 'lease'), [{state: 'released', path: first.worktree}]);
  t.is((await rowsOf(daemon, 'dispatch_node', {parent_id: `job:${job.taskId}`})).length, 2);
  t.deepEqual(files(), before);
});

test('each profile has its own worktree, and one that passes completes the task', async t => {
  const engines = {fake: fakeEngine({}, {WHO: 'bad'}), other: fakeEngine({}, {WHO: 'good'})};
  const daemon = inRepository(t, {config: {...config, engines}});
  const job = await runJob(daemon, {
    prompt: script({write: 'who', text: '{{WHO}}'}, {say: 'I am {{WHO}}'}),
    profiles: ['fake', 'other'],
    setup: 'echo ready >> ready',
    gates: [
      {kind: 'who', command: 'grep good who'},
      {kind: 'setup', command: 'test "$(cat ready)" = ready'},
    ],
  });

  t.like(job, {state: 'completed', text: 'I am good'});
  t.deepEqual(summary(job).attempts.sort(), ['1 succeeded fail pass', '1 succeeded pass pass']);
  t.is(new Set(job.attempts.map((attempt: any) => attempt.worktree)).size, 2);
  t.false(existsSync(join(daemon.cwd, 'who')));
});

test('the rounds run out, and the shell engine is never given gate output to run', async t => {
  const daemon = startDaemon(t);
  const gates = [{kind: 'test', command: 'echo "touch injected"; exit 1'}];
  const job = await runJob(daemon, {prompt: 'echo x >> n', profiles: ['shell'], approvals: 'allow', gates, rounds: 2});

  t.deepEqual(summary(job), {state: 'failed', attempts: ['1 succeeded fail', '2 succeeded fail']});
  t.deepEqual(contentsOf(daemon.cwd), {n: 'x\nx\n'});
});

test('a run that fails is neither committed nor gated', async t => {
  const daemon = inRepository(t);
  const prompt = script({write: 'half', text: 'done'}, {crash: 3});
  const job = await runJob(daemon, {prompt, worktree: true, rounds: 2, gates: [{kind: 'test', command: 'touch ran'}]});

  t.deepEqual(summary(job), {state: 'failed', attempts: ['1 failed engine_crashed']});
  const [{worktree, branch}] = job.attempts;
  t.is(git(daemon.cwd, 'rev-parse', branch), git(daemon.cwd, 'rev-parse', 'main'));
  t.is(readFileSync(join(worktree, 'half'), 'utf8'), 'done');
  t.false(existsSync(join(worktree, 'ran')));
});

test('a gate that outlasts its time fails, and its log has no secret', async t => {
  const daemon = startDaemon(t, {config, env: {DEPLOY_TOKEN: 'hunter2hunter2'}});
  const job = await runJob(daemon, {
    prompt: 'go',
    gates: [
      {kind: 'slow', command: 'sleep 60', timeoutMs: 50},
      {kind: 'loud', command: 'echo $DEPLOY_TOKEN'},
    ],
  });

  t.deepEqual(summary(job), {state: 'failed', attempts: ['1 succeeded fail pass']});
  const [slow, loud] = await Promise.all(job.attempts[0].gates.map((gate: any) => blobText(daemon, gate.logRef)));
  t.regex(slow, /timed out after 50 ms/);
  t.is(loud, '$ echo $DEPLOY_TOKEN\n[masked]\n[exit code 0]\n');
});

test('a set-up that fails says why, and leaves no lease', async t => {
  const daemon = inRepository(t);
  const job = await runJob(daemon, {prompt: 'go', worktree: true, setup: 'echo no such package; exit 7'});

  t.deepEqual(summary(job), {state: 'failed', attempts: ['1 failed other']});
  t.regex(job.attempts[0].error.message, /^setup failed.*no such package.*exit code 7/s);
  t.deepEqual(await rowsOf(daemon, 'lease', {state: 'held'}), []);
});

test('the budget covers every round together', async t => {
  const daemon = startDaemon(t, {config});
  const twoCalls = script({tool: 'a'}, {tool: 'b'});
  const gates = [{kind: 'test', command: `echo ${quoted(twoCalls)}; exit 1`}];
  const job = await runJob(daemon, {prompt: twoCalls, gates, rounds: 5, budget: {max_tool_calls: 3}});

  t.deepEqual(summary(job), {state: 'failed', attempts: ['1 succeeded fail', '2 canceled budget']});
});

test('a job in a subfolder works in the same subfolder of a worktree that starts from base', async t => {
  const cwd = scratchRepository({'app/a.txt': 'old'});
  const base = git(cwd, 'rev-parse', 'HEAD');
  writeFileSync(join(cwd, 'app/a.txt'), 'new');
  git(cwd, 'commit', '-am', 'Change');
  const job = await runJob(inRepository(t, {cwd}), {
    prompt: 'cat a.txt',
    profiles: ['shell'],
    approvals: 'allow',
    cwd: 'app',
    base,
  });

  t.like(job, {state: 'completed', text: 'old'});
});

test('a job that cannot start is refused, and leaves nothing', async t => {
  const daemon = inRepository(t);
  const before = await daemon.call('kernel/watermark');
  const refused = async (request: object) => (await daemon.refusal('work/run', {prompt: 'go', ...request})).code;

  t.is(await refused({profiles: ['nobody']}), 'unknown_profile');
  t.is(await refused({cwd: 'missing'}), 'invalid_request');
  t.is(await refused({cwd: scratch(), worktree: true}), 'invalid_request');
  t.is(await refused({base: '--no-such-thing'}), 'invalid_request');
  t.is(await refused({profiles: ['shell'], budget: {max_cost_micros: '5'}}), 'invalid_request');
  t.is((await daemon.refusal('work/wait', {taskId: 'nothing'})).code, 'not_found');
  t.deepEqual(await daemon.call('kernel/watermark'), before);
});

test('jobs are listed newest first, by state, a page at a time', async t => {
  const daemon = startDaemon(t, {config});
  for (const taskId of ['a', 'b', 'c'])
    await runJob(daemon, {taskId, prompt: taskId === 'b' ? script({fail: 'no'}) : 'go'});
  const ids = async (params: object) => (await daemon.call('work/list', params)).tasks.map((task: any) => task.taskId);

  t.deepEqual(await ids({}), ['c', 'b', 'a']);
  t.deepEqual(await ids({state: 'completed'}), ['c', 'a']);
  t.deepEqual(await ids({since: '2999-01-01T00:00:00Z'}), []);
  t.deepEqual(await ids({cursor: (await daemon.call('work/list', {limit: 2})).nextCursor}), ['a']);
});
