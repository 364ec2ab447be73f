import {existsSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {script} from '../support/fake.js';
import {commandLine} from './cli.js';

test('an approval shows the whole command, with hidden characters spelled out, and yes runs it', async t => {
  const {terminal, box} = commandLine(t);
  const {child, shows} = terminal(['run', script({run: 'touch made #\r\x1b[8m', ask: true})]);
  await shows(/\$ touch made #\\u000d\\u001b\[8m[\s\S]*Allow\?/);
  child.stdin.write('y\n');
  t.is((await child).exitCode, 0);
  t.true(existsSync(join(box.cwd, 'made')));
});

test('an edit is shown as a coloured diff, also when stdin is a pipe, and Enter denies it', async t => {
  const {terminal, box} = commandLine(t);
  writeFileSync(join(box.cwd, 'a.txt'), 'old\n');
  const {child, shows} = terminal(['run', script({write: 'a.txt', text: 'new\n', ask: true})], 'echo more |');
  await shows(/\[31m-old.*\s+.\[32m\+new[\s\S]*Allow\?/);
  child.stdin.write('\n');
  t.is((await child).exitCode, 0);
  t.is(readFileSync(join(box.cwd, 'a.txt'), 'utf8'), 'old\n');
});

test('a yes typed ahead approves nothing, and Ctrl-C at the question exits 130', async t => {
  const {terminal, box} = commandLine(t);
  const {child, shows} = terminal(['run', script({run: 'touch made', ask: true})]);
  child.stdin.write('y\ny\n');
  await shows(/Allow\?/);
  child.stdin.write('what\n');
  await shows(/Allow\?[\s\S]*Allow\?/);
  child.stdin.write('\x03');
  t.is((await child).exitCode, 130);
  t.false(existsSync(join(box.cwd, 'made')));
});

test('a question that is answered elsewhere is withdrawn, and NO_COLOR is honoured', async t => {
  const {terminal, cli} = commandLine(t, {env: {NO_COLOR: '1'}});
  const {child, shows} = terminal(['run', '--task-id', 'mine', script({run: 'true', ask: true}, {say: 'done'})]);
  await shows(/Allow\?/);
  await cli('approve', 'mine');
  const {exitCode, stdout} = await child;
  t.is(exitCode, 0);
  t.regex(stdout, /done/);
  t.notRegex(stdout, /\[\d+m/);
});
