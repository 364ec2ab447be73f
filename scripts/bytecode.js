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

/** Serves a few requests on a scratch store. If that fails, the program only starts more slowly. */
export function saveBytecode() {
  const cwd = mkdtempSync(join(tmpdir(), 'roundhouse-build-'));
  const input = typicalStart
    .map(([method, params], id) => JSON.stringify({jsonrpc: '2.0', id, method, params}))
    .join('\n');
  const args = [join(import.meta.dirname, 'warm.js'), 'serve', '--store', 'store', '--config', devNull];
  spawnSync(process.execPath, args, {cwd, input, stdio: ['pipe', 'ignore', 'inherit'], timeout: 30_000});
  rmSync(cwd, {recursive: true, force: true});
}
