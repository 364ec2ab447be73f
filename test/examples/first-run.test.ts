import {execFile} from 'node:child_process';
import {promisify} from 'node:util';
import test from 'ava';
import {sandbox} from '../support/daemon.js';

test("the README's demo shows the approval, its receipt, the transcript and the diff", async t => {
  const {stdout} = await promisify(execFile)(process.execPath, ['examples/first-run.js'], {env: sandbox(t).env});

  t.regex(stdout, /^Asked: +process:echo world >> hello.txt/);
  t.regex(stdout, /^Finished: completed, " *2 hello.txt\\n"$/m);
  t.regex(stdout, /^Receipt: +allow by operator at /m);
  t.regex(stdout, /^Evidence: transcript sha256:\w{64}\n\{"type":"user".*echo world/m);
  t.regex(stdout, /^Evidence: diff sha256:\w{64}\n.*^ hello\n\+world$/ms);
});
