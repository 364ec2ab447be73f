import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {script} from '../support/fake.js';
import {git, scratchRepository} from '../support/git.js';
import {descendantsOf, eventually, survivors} from '../support/processes.js';
import {scratch} from '../support/scratch.js';
import {commandLine, watchText} from './cli.js';

const exits = test.macro(async (t, args: string[], code: number, says: RegExp) => {
  const {exitCode, stderr} = await commandLine(t).cli(...args);
  t.regex(stderr, says);
  t.notRegex(stderr, /^\s+at /m);
  t.is(exitCode, code);
});

const twoCalls = script({tool: 'one'}, {tool: 'two'}, {wait: 'cancel'});

test.serial('a failed run exits 1', exits, ['run', script({fail: 'no luck'})], 1, /no luck/);
test.serial(
  'a failed gate exits 1 and shows its log',
  exits,
  ['run', '--gate', 'echo 3 fail; false', 'hi'],
  1,
  /\n {2}3 fail/,
);
test.serial('no prompt exits 2', exits, ['run'], 2, /no prompt/);
test.serial('an unknown profile exits 2', exits, ['run', '-p', 'nope', 'hi'], 2, /nope/);
test.serial('a mistyped budget exits 2', exits, ['run', '--budget', '{"max_token": 1}', 'hi'], 2, /max_token/);
test.serial('a timeout that is no number exits 2', exits, ['run', '--timeout', 'soon', 'hi'], 2, /number of seconds/);
test.serial('a spent budget exits 3', exits, ['run', '--budget', '{"max_tool_calls": 1}', twoCalls], 3, /budget/i);
test.serial('a timeout exits 3', exits, ['run', '--timeout', '0.3', script({wait: 'cancel'})], 3, /Timed out/);
test.serial('an unknown id exits 4', exits, ['wait', 'abc'], 4, /No task, session or approval/);
test.serial('an approval that nobody can answer exits 5', exits, ['run', '-p', 'shell', 'true'], 5, /--approvals/);
test.serial(
  'a logged-out engine exits 6',
  exits,
  ['run', script({fail: 'Authentication required', code: -32000})],
  6,
  /Auth/,
);
test.serial('a rate limit exits 75', exits, ['run', script({fail: '429 rate limit exceeded'})], 75, /rate limit/);

test.serial('an engine that is not on PATH exits 6, saying how to install it', async t => {
  const {exitCode, stderr} = await commandLine(t, {env: {PATH: scratch()}}).cli('run', '-p', 'codex', 'hi');
  t.is(exitCode, 6);
  t.regex(stderr, /codex.*npm install/);
});

test.serial('the answer alone goes to stdout, and a pipe gets no escape code', async t => {
  const {cli} = commandLine(t, {env: {CI: '1'}});
  const {exitCode, stdout, stderr} = await cli(
    'run',
    script({tool: 'look\x1b[2J'}, {say: '\x1b[31mred\x1b[0m \x1b]0;x\x07'}),
  );
  t.deepEqual([exitCode, stdout], [0, 'red \\u001b]0;x\\u0007\n']);
  t.regex(stderr, /^look\\u001b\[2J\ncompleted · .* · task \w{8}\n$/);
});

test.serial('piped input follows the prompt, without its byte order mark', async t => {
  const {piped} = commandLine(t);
  const prompt = script({echo: 'prompt'});
  const {stdout} = await piped(Buffer.from('\ufeff世界\n'), 'run', prompt);
  t.is(stdout, `${prompt}\n\n世界\n`);
});

test.serial('input that is too long or is not text is refused', async t => {
  const {piped} = commandLine(t);
  t.like(await piped('x'.repeat(2 << 20), 'run'), {
    exitCode: 2,
    stderr: 'roundhouse: The input is over the limit of 1048576 bytes.\n',
  });
  t.like(await piped(Buffer.from([0xc3, 0x28]), 'run'), {
    exitCode: 2,
    stderr: 'roundhouse: The input is not UTF-8 text.\n',
  });
});

test.serial('--json gives the job and its exact text, on failure too', async t => {
  const {json} = commandLine(t);
  const job = await json('run', '--gate', 'false', script({say: 'a\x1b\x9b'}));
  t.like(job, {state: 'failed', text: 'a\x1b\x9b', attempts: [{gates: [{kind: 'false', verdict: 'fail'}]}]});
  t.is((await json('run', '-p', 'nope', 'hi')).error.code, 'unknown_profile');
});

test.serial('a worktree run names a branch that holds its work, and its diff applies', async t => {
  const cwd = scratchRepository();
  const {cli, box} = commandLine(t);
  const flags = ['--cwd', cwd, '--worktree', '--approvals', 'allow', '--gate', 'test -f new', '--task-id', 'mine'];
  const {exitCode, stderr} = await cli('run', '-p', 'shell', ...flags, 'echo made > new');
  t.is(exitCode, 0);
  t.is(git(cwd, 'show', `${/^branch (.*)/m.exec(stderr)![1]}:new`), 'made');
  t.false(existsSync(join(cwd, 'new')));
  git(box.cwd, 'apply', join(scratch({patch: (await cli('show', '--diff', 'mine')).stdout}), 'patch'));
  t.is(readFileSync(join(box.cwd, 'new'), 'utf8'), 'made\n');
});

test.serial('a long answer reaches a slow reader whole, and a reader that leaves is no error', async t => {
  const {cli} = commandLine(t);
  const long = script({deltas: 3000, text: 'x'.repeat(1000)});
  t.is((await cli('run', long)).stdout.length, 3_000_001);
  const abandoned = cli('run', long);
  abandoned.stdout.destroy();
  const {exitCode, stderr} = await abandoned;
  t.deepEqual([exitCode, stderr.includes('EPIPE')], [0, false]);
});

test.serial('Ctrl-C cancels the job, reports it, leaves no process and exits 130', async t => {
  const {cli, box} = commandLine(t);
  const running = cli(
    'run',
    '--json',
    script({child: 'child'}, {touch: 'ready'}, {tool: 'work', during: [{wait: 'cancel'}]}),
  );
  await watchText(running.stderr)(/work/);
  await eventually(() => existsSync(join(box.cwd, 'ready')));
  const started = descendantsOf(running.pid!);
  running.kill('SIGINT');
  const {exitCode, stdout} = await running;
  t.deepEqual([exitCode, JSON.parse(stdout).state, await survivors(started)], [130, 'canceled', []]);
});
