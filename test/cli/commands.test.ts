import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {fakeEngine, script} from '../support/fake.js';
import {scratchRepository} from '../support/git.js';
import {scratch} from '../support/scratch.js';
import {commandLine, watchText} from './cli.js';

const asks = script({run: 'echo hi', ask: true}, {usage: {inputTokens: 30, outputTokens: 12}}, {say: 'done'});

test.serial('a detached job waits for approval, heads ls, and has its receipt in show', async t => {
  const {cli, detached} = commandLine(t);
  const taskId = await detached('--gate', 'true', asks);
  const waiting = cli('wait', taskId.slice(-8));
  const [, approval] = await watchText(waiting.stderr)(/roundhouse approve (\w+)/);
  await cli('run', 'a later job');
  t.regex((await cli('ls')).stdout, /^TASK.*\n.* waiting .*approve\? \$ echo hi\n.* completed .*a later job\n$/);

  t.is((await cli('approve', approval!, '--reason', 'looks fine')).stdout, 'Allowed: $ echo hi\n');

  t.like(await waiting, {exitCode: 0, stdout: 'done\n'});
  t.regex(
    (await cli('show', taskId)).stdout,
    /spend +42 tokens[\s\S]*tool +\$ echo hi\n.*receipt +approval · allow .*looks fine\n[\s\S]*gate +pass/,
  );
  t.like(await cli('deny', approval!), {exitCode: 1});
  t.like(await cli('deny', taskId), {exitCode: 4});
});

test.serial('--approvals ask waits without a terminal, and deny reaches it from another process', async t => {
  const {cli, json} = commandLine(t);
  const running = cli('run', '--approvals', 'ask', asks);
  await watchText(running.stderr)(/roundhouse approve/);
  const [{sessionId, taskId}] = (await json('ls')).sessions;
  t.like(await json('deny', sessionId), {sessionId, decision: 'deny'});
  t.is((await running).exitCode, 0);
  t.true((await json('show', taskId)).receipts.some((each: any) => each.action === 'approval' && each.to === 'deny'));
});

test.serial('wait gives up at its timeout and the job goes on, until abort', async t => {
  const {cli, json, detached} = commandLine(t);
  const taskId = await detached(script({wait: 'cancel'}));
  const {exitCode, stdout} = await cli('wait', taskId, '--timeout', '0.1', '--json');
  t.deepEqual([exitCode, JSON.parse(stdout).state], [3, 'working']);
  t.is((await cli('abort', taskId)).exitCode, 0);
  t.is((await json('wait', taskId)).state, 'canceled');
});

test.serial('send queues behind a run, logs -f follows to the end, and send to an idle session answers', async t => {
  const {cli, detached, box} = commandLine(t);
  const taskId = await detached(script({tool: 'look', output: 'seen'}, {waitFor: 'go'}, {say: 'first'}));
  const following = cli('logs', '-f', taskId);
  await watchText(following.stdout)(/seen/);
  t.like(await cli('send', taskId, 'and', 'then'), {exitCode: 0, stdout: ''});
  writeFileSync(join(box.cwd, 'go'), '');

  t.regex((await following).stdout, /^\[fake]\n> fake.*\nlook\n {2}seen\nfirst\n> and then\nok\n$/);
  t.like(await cli('send', taskId, script({say: 'third'})), {exitCode: 0, stdout: 'third\n'});
  const lines = (await cli('logs', '--json', taskId)).stdout.trim().split('\n');
  t.deepEqual(
    lines.map(line => JSON.parse(line).sequence),
    lines.map((_, index) => String(index)),
  );
});

test.serial('an ending that fits two ids is refused, unless it is a whole id', async t => {
  const {cli, json} = commandLine(t);
  for (const id of ['fix', 'hotfix']) await cli('call', 'kernel/create_task', JSON.stringify({task_id: id}));
  const {exitCode, stderr} = await cli('show', 'ix');
  t.is(exitCode, 2);
  t.regex(stderr, /ambiguous.*\n {2}task fix\n {2}task hotfix/);
  t.is((await json('show', 'fix')).task.id, 'fix');
  t.is((await cli('show', '%')).exitCode, 4);
});

test.serial('call prints the bare result, and turns a refusal into an exit code', async t => {
  const {cli, piped} = commandLine(t);
  const {sessionId} = JSON.parse((await piped('{"title": "mine"}', 'call', 'agent/create_session', '-')).stdout);
  t.is(JSON.parse((await cli('call', 'agent/state', JSON.stringify({sessionId}))).stdout).title, 'mine');
  t.like(await cli('call', 'work/get', '{"taskId": "none"}'), {exitCode: 4, stdout: ''});
  for (const args of [['no/such'], ['work/get', '{'], ['work/get', '[]']])
    t.is((await cli('call', ...args)).exitCode, 2);
});

test.serial('engines says what is installed, how to get the rest, and the profiles', async t => {
  const config = {engines: {fake: fakeEngine()}, profiles: {careful: {engine: 'fake', approvals: 'deny'}}};
  const {stdout} = await commandLine(t, {config, env: {PATH: scratch()}}).cli('engines');
  t.regex(stdout, /^shell +acp +installed/m);
  t.regex(stdout, /^codex +codex +missing .*npm install/m);
  t.regex(stdout, /^careful +fake +approvals deny/m);
});

test.serial('schema prints an OpenRPC document without making a store', async t => {
  const {json, box} = commandLine(t);
  t.true((await json('schema')).methods.some((method: any) => method.name === 'work/run'));
  t.false(existsSync(box.store));
});

test.serial('wait exits 75 when the run it waits for is killed, and the same task id resumes the job', async t => {
  const {cli, box} = commandLine(t);
  const job = ['run', '--task-id', 'mine', script({tool: 'look'}, {waitFor: 'go'}, {say: 'done'})];
  const running = cli(...job);
  await watchText(running.stderr)(/look/);
  const waiting = cli('wait', 'mine');
  running.kill('SIGKILL');
  t.is((await waiting).exitCode, 75);
  t.regex((await cli('ls')).stdout, /^mine .* input_required /m);
  writeFileSync(join(box.cwd, 'go'), '');
  t.like(await cli(...job), {exitCode: 0, stdout: 'done\n'});
});

test.serial("show tells a policy's decision, with its receipt, from a call that was never asked about", async t => {
  const {cli} = commandLine(t);
  const calls = script({tool: 'look'}, {run: 'echo hi', ask: true});
  t.regex((await cli('run', '--task-id', 'mine', '--approvals', 'deny', calls)).stderr, /echo hi\ndenied\n/);
  t.regex((await cli('show', 'mine')).stdout, /look · not asked\n.*\$ echo hi\n.*receipt +approval · deny · by policy/);
});

test.serial('--json, --store and --config mean the same before a command as after it', async t => {
  const {cli, box} = commandLine(t, {env: {ROUNDHOUSE_STORE: undefined, ROUNDHOUSE_CONFIG: undefined}});
  const flags = ['--json', '--store', box.store, '--config', box.config];
  t.like(JSON.parse((await cli(...flags, 'run', 'hi')).stdout), {state: 'completed', text: 'ok'});
  for (const name of ['ls', 'verify']) {
    t.deepEqual(JSON.parse((await cli(...flags, name)).stdout), JSON.parse((await cli(name, ...flags)).stdout));
  }
});

test.serial('a finished job gives its patch as JSON, and abort does not claim to have canceled it', async t => {
  const {cli, piped, json} = commandLine(t, {cwd: scratchRepository()});
  t.is((await piped(script({write: 'b.txt', text: 'new\n'}), 'run', '--task-id', 'mine', '-')).exitCode, 0);

  const {stdout: patch} = await cli('show', 'mine', '--diff');
  t.regex(patch, /^\+new$/m);
  t.like(await json('show', 'mine', '--diff'), {diffs: [{profileId: 'fake', patch}]});
  t.regex((await json('show', 'mine')).prompts[0].text, /^fake:/);
  t.like(await cli('abort', 'mine'), {exitCode: 0, stdout: 'Task mine had already completed.\n'});
});

test.serial(
  "an attempt's id leads to its own task and to its session, and never makes another id ambiguous",
  async t => {
    const {cli, json} = commandLine(t);
    const {taskId, attempts} = await json('run', 'first');
    const ending = attempts[0].attemptId.slice(-8);
    t.like(await cli('send', ending, script({say: 'second'})), {exitCode: 0, stdout: 'second\n'});
    t.is((await json('show', ending)).task.id, taskId);

    await cli('call', 'kernel/create_task', '{"task_id": "twin"}');
    t.is(
      (await cli('call', 'kernel/create_attempt', '{"attempt_id": "twin", "task_id": "twin", "engine": "own"}'))
        .exitCode,
      0,
    );
    t.is((await json('show', 'twin')).task.id, 'twin');
  },
);
