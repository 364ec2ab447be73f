import {existsSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {execa} from 'execa';
import {bin, Daemon, sandbox} from '../support/daemon.js';
import {installed, PATH} from './engines.js';

for (const [flag, verdict] of [
  ['--approve-all', 'allow'],
  ['--deny-all', 'deny'],
]) {
  test(`acpx ${flag} drives a session through the ACP face, and its answer has a receipt`, async t => {
    const box = sandbox(t);
    const agent = `${process.execPath} ${bin} acp -p shell`;
    const run = execa({cwd: box.cwd, env: {...box.env, PATH}, extendEnv: false, stdin: 'ignore', reject: false});

    const {stdout} = await run`${installed('.bin/acpx')} --agent ${agent} ${flag} exec ${'touch made; expr 6 \\* 7'}`;

    t.is(/\b42\b/.test(stdout), verdict === 'allow', stdout);
    t.is(existsSync(join(box.cwd, 'made')), verdict === 'allow');
    const where = {action: 'approval'};
    const {records} = await new Daemon(t, box).call('kernel/list_projection', {projection: 'receipt', where});
    t.like(records, [{receipt: {to: verdict, actor: {id: 'acpx'}}}]);
  });
}
