import {execFile} from 'node:child_process';
import type {ExecutionContext} from 'ava';
import {bin, type Daemon, type Options, startDaemon} from '../support/daemon.js';
import {fakeEngine} from '../support/fake.js';
import {scratchRepository} from '../support/git.js';

export const config = {
  engines: {fake: fakeEngine(), other: fakeEngine()},
  profiles: {fake: {engine: 'fake', approvals: 'allow'}, other: {engine: 'other', approvals: 'allow'}},
  defaultProfile: 'fake',
};

export const inRepository = (t: ExecutionContext, options: Options = {}) =>
  startDaemon(t, {config, cwd: scratchRepository(), ...options});

export async function runJob(daemon: Daemon, request: object) {
  const {taskId} = await daemon.call('work/run', request);
  return daemon.call('work/wait', {taskId});
}

export const summary = ({state, attempts}: any) => ({
  state,
  attempts: attempts.map((attempt: any) =>
    [attempt.round, attempt.state, attempt.error?.code, ...attempt.gates.map((gate: any) => gate.verdict)]
      .filter(Boolean)
      .join(' '),
  ),
});

export const command = ({box}: Daemon, ...args: string[]) =>
  new Promise<{code: number; stdout: string; stderr: string}>(resolve =>
    execFile(process.execPath, [bin, ...args], {env: box.env}, (error, stdout, stderr) =>
      resolve({code: Number(error?.code ?? 0), stdout, stderr}),
    ),
  );
