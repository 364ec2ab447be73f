import {spawnSync} from 'node:child_process';
import {mkdtempSync, rmSync} from 'node:fs';
import {devNull, tmpdir} from 'node:os';
import {join} from 'node:path';

const typicalStart = [
  ['initialize'],
  ['kernel/create_task', {task_id: 'warm'}],
  ['kernel/list_projection', {projection: 'task'}],
  ['agent/create_session', {profileId: 'shell', approvals: 'allow'}],
  ['agent/prompt', {text: 'echo warm'}],
  ['agent/wait'],
];

const typicalCommands = [
  ['run', '--task-id', 'job', '-p', 'shell', '--approvals', 'allow', 'true'],
  ['ls'],
  ['show', 'job'],
];

/** Uses a scratch store in typical ways, each adding to the bytecode. If that fails, the program only starts more slowly. */
export function saveBytecode() {
  const cwd = mkdtempSync(join(tmpdir(), 'roundhouse-build-'));
  const input = typicalStart
    .map(([method, params], id) => JSON.stringify({jsonrpc: '2.0', id, method, params}))
    .join('\n');
  const warm = [join(import.meta.dirname, 'warm.js'), '--store', 'store', '--config', devNull];
  spawnSync(process.execPath, [...warm, 'serve'], {
    cwd,
    input,
    stdio: ['pipe', 'ignore', 'inherit'],
    timeout: 30_000,
    killSignal: 'SIGKILL',
  });
  for (const command of typicalCommands)
    spawnSync(process.execPath, [...warm, ...command], {cwd, stdio: 'ignore', timeout: 30_000, killSignal: 'SIGKILL'});
  rmSync(cwd, {recursive: true, force: true});
}
