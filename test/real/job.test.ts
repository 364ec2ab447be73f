import {execFileSync} from 'node:child_process';
import {readdirSync, readFileSync, statSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {startDaemon} from '../support/daemon.js';
import {git, scratchRepository} from '../support/git.js';
import {writeFiles} from '../support/scratch.js';
import {mocked} from './rig.js';

const check = 'grep -qx 42 answer || { echo "wanted 42, found $(cat answer)"; exit 1; }\n';

/** Every file of the checkout, with its index and its place. */
function checkoutOf(repository: string) {
  const files = readdirSync(repository, {recursive: true, encoding: 'utf8'})
    .filter(name => !name.startsWith('.git') && statSync(join(repository, name)).isFile())
    .concat('.git/index', '.git/HEAD', '.git/refs/heads/main');
  return Object.fromEntries(files.map(name => [name, readFileSync(join(repository, name), 'hex')]));
}

test('one job gives a failing test to Codex and Claude Code, and one fixes it after seeing the gate', async t => {
  const [codex, claude] = [await mocked(t, 'codex'), await mocked(t, 'claude')];
  const cwd = scratchRepository({answer: '0\n', 'check.sh': check, notes: 'kept\n'});
  writeFiles(cwd, {notes: 'staged\n', draft: 'untracked\n'});
  git(cwd, 'add', 'notes');
  writeFiles(cwd, {notes: 'staged, then edited\n'});
  const before = checkoutOf(cwd);
  const prompt = 'Make the check pass';
  codex.model.on(prompt, {run: 'echo 41 > answer'});
  codex.model.on('wanted 42, found 41', {run: 'echo 42 > answer'});
  claude.model.on(prompt, {run: 'echo 7 > answer'});
  const daemon = startDaemon(t, {config: {engines: {codex: codex.entry, claude: claude.entry}}});

  const gates = [{kind: 'test', command: 'sh check.sh'}];
  const {taskId} = await daemon.call('work/run', {
    prompt,
    cwd,
    gates,
    profiles: ['codex', 'claude'],
    rounds: 2,
    approvals: 'allow',
  });
  const job = await daemon.call('work/wait', {taskId});

  const attemptsOf = (id: string) => job.attempts.filter(({profileId}: any) => profileId === id);
  const verdicts = (id: string) => attemptsOf(id).map(({round, gates}: any) => [round, gates[0].verdict]);
  t.is(job.state, 'completed');
  t.deepEqual(verdicts('codex'), [
    [1, 'fail'],
    [2, 'pass'],
  ]);
  t.deepEqual(verdicts('claude'), [
    [1, 'fail'],
    [2, 'fail'],
  ]);
  t.not(attemptsOf('codex')[0].worktree, attemptsOf('claude')[0].worktree);
  t.is(job.usage.inputTokens, codex.model.reported.input + claude.model.reported.input);
  t.is(job.usage.outputTokens, codex.model.reported.output + claude.model.reported.output);
  t.deepEqual(checkoutOf(cwd), before);

  const blobText = async (address: string) =>
    atob((await daemon.call('kernel/blob_read', {address, offset: '0', length: '65536'})).data_base64);
  const [failed, fixed] = attemptsOf('codex');
  t.regex(await blobText(failed.gates[0].logRef), /wanted 42, found 41/);
  t.regex(await blobText(fixed.diffRef), /^\+42$/m);
  const {events} = await daemon.call('kernel/read_events', {limit: 1000});
  t.is(events.filter(({event_type}: any) => event_type === 'finding_recorded').length, 3);

  git(cwd, 'stash', '--include-untracked');
  git(cwd, 'merge', fixed.branch);
  t.notThrows(() => execFileSync('sh', ['check.sh'], {cwd}));
  await daemon.end();
});
