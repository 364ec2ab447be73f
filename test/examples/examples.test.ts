import {existsSync, symlinkSync} from 'node:fs';
import {join, resolve} from 'node:path';
import test, {type ExecutionContext} from 'ava';
import {execa} from 'execa';
import {attach} from 'roundhouse';
import which from 'which';
import {openChat} from '../../examples/vscode/chat.js';
import {bin, type Options, sandbox} from '../support/daemon.js';
import {fakeEngine, script} from '../support/fake.js';
import {git, scratchRepository} from '../support/git.js';

const config = {defaultProfile: 'fake', engines: {fake: fakeEngine()}};

/** A sandbox with `roundhouse` on its PATH, and a way to run programs there. */
function installed(t: ExecutionContext, options: Options = {}) {
  const {root, cwd, env} = sandbox(t, {config, ...options});
  symlinkSync(bin, join(root, 'roundhouse'));
  return {cwd, run: execa({cwd, env: {...env, PATH: `${root}:${env.PATH}`}, extendEnv: false, stdin: 'ignore'})};
}

/** In CI a missing program fails its test, since a skip there would go unseen. */
const needing = (program: string) => (process.env.CI || which.sync(program, {nothrow: true}) ? test : test.skip);

test('the TypeScript examples type-check against the client and the VS Code API', async t => {
  const {stdout, exitCode} = await execa({preferLocal: true, reject: false})`tsc -p test/examples`;

  t.deepEqual({stdout, exitCode}, {stdout: '', exitCode: 0});
});

test('the harness allows an edit, denies a command, and names a branch that passes its gate', async t => {
  const {cwd, run} = installed(t, {cwd: scratchRepository()});
  const prompt = script({write: 'fix.txt', text: 'fixed', ask: true}, {run: 'touch stray', ask: true});

  const {stdout} =
    await run`node --import ${import.meta.resolve('tsx')} ${resolve('examples/harness.ts')} fake ${'test -f fix.txt'} ${prompt}`;

  const [, branch] =
    /^allow_once: edit\ndeny: touch stray\ncompleted after 1 round\(s\), on branch (.+)$/.exec(stdout) ?? [];
  t.is(git(cwd, 'diff', '--name-only', 'main', branch), 'fix.txt');
});

needing('jq')('the shell script prints the answer and its receipt, or fails with the cause (needs jq)', async t => {
  const {run} = installed(t);
  const audit = resolve('examples/audit.sh');

  t.regex((await run`${audit} shell ${'echo "it\'s done"'}`).stdout, /^it's done\n+\S+\tallow\t/);
  await t.throwsAsync(run`${audit} nobody hello`, {message: /exit code 1.*nobody/s});
});

needing('nvim')('the Neovim client asks, runs and shows the answer in a buffer (needs nvim)', async t => {
  const {cwd, run} = installed(t);

  const {stdout} = await run`nvim --headless --clean -c ${`luafile ${resolve('test/examples/drive-neovim.lua')}`}`;

  t.regex(stdout, /^asked: touch made; echo hello\nhello\s+\[completed\]/);
  t.true(existsSync(join(cwd, 'made')));
});

test("the VS Code extension's chat picks up an open approval after a reload", async t => {
  const {cwd, env} = sandbox(t, {config});
  const before = attach({cwd, env});
  const send = await openChat(before, cwd, {write() {}, ask: () => new Promise(() => void before.close())});
  await send(script({run: 'touch made', ask: true}, {say: 'done'}));
  await before.closed;

  const after = attach({cwd, env});
  t.teardown(async () => void (await Promise.all([after.call('daemon/stop'), after.closed])));
  const shown = await new Promise(resolve => {
    let text = '';
    const write = (more: string) => {
      text += more;
      if (text.endsWith(']\n')) resolve(text);
    };
    void openChat(after, cwd, {write, ask: async () => 'allow_once'});
  });

  t.is(shown, 'done\n[completed]\n');
  t.true(existsSync(join(cwd, 'made')));
});
