import {spawnSync} from 'node:child_process';
import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';

const typicalConfig = {
  defaultProfile: 'mine',
  engines: {other: {protocol: 'acp', command: 'other', args: ['--acp'], env: {A: 'b'}}},
  profiles: {mine: {engine: 'shell', approvals: 'allow', budget: {max_tool_calls: 9}}},
};

const typicalStart = [
  ['initialize'],
  ['kernel/status'],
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
  const warm = [join(import.meta.dirname, 'warm.js'), '--store', 'store', '--config', 'config.json'];
  const options = {cwd, timeout: 30_000, killSignal: 'SIGKILL'};
  writeFileSync(join(cwd, 'config.json'), JSON.stringify(typicalConfig));
  spawnSync(process.execPath, [...warm, 'serve'], {...options, input, stdio: ['pipe', 'ignore', 'inherit']});
  for (const command of typicalCommands)
    spawnSync(process.execPath, [...warm, ...command], {...options, stdio: 'ignore'});
  rmSync(cwd, {recursive: true, force: true});
}
