import test from 'ava';
import {type Daemon, Refused} from '../support/daemon.js';
import {script} from '../support/fake.js';
import {rowsOf} from '../support/sessions.js';
import {command, inRepository, runJob} from './support.js';

test('200 jobs, 6 at a time, each end once though the daemon is killed again and again', async t => {
  t.timeout(10 * 60_000);
  let current: Promise<Daemon> = Promise.resolve(inRepository(t));
  const waiting = Array.from({length: 200}, (_, index) => index);
  const killAt = new Set([7, 40, 41, 90, 133, 170, 199]);

  async function see(index: number) {
    const request = {
      taskId: `job-${index}`,
      prompt: script({say: `done ${index}`}),
      worktree: index % 10 === 0,
      gates: [{kind: 'test', command: 'true'}],
    };
    for (;;) {
      const job = await runJob(await current, request).catch(error => {
        if (error instanceof Refused) throw error;
      });
      if (job && job.state !== 'input_required') return job;
    }
  }

  async function worker() {
    for (let index = waiting.shift(); index !== undefined; index = waiting.shift()) {
      if (killAt.has(index)) current = current.then(daemon => daemon.restart('SIGKILL'));
      const {state, text, attempts} = await see(index);
      const finished = attempts
        .filter((attempt: any) => attempt.state !== 'unknown')
        .map((attempt: any) => attempt.state);
      t.deepEqual({state, text, finished}, {state: 'completed', text: `done ${index}`, finished: ['succeeded']});
    }
  }
  await Promise.all(Array.from({length: 6}, worker));

  const daemon = await current;
  t.is((await rowsOf(daemon, 'task', {state: 'completed'})).length, 200);
  t.not((await rowsOf(daemon, 'attempt', {state: 'unknown'})).length, 0);
  t.deepEqual(await rowsOf(daemon, 'lease', {state: 'held'}), []);
  t.like(await command(daemon, 'verify'), {code: 0});
});
