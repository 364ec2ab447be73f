// The rest of what a user can wait for, each against the nearest thing that it cannot beat.
import {execFileSync} from 'node:child_process';
import {createHash, randomBytes, randomUUID} from 'node:crypto';
import {mkdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {start} from '../../dist/client.js';
import {heading, race, report, timed} from '../measure.js';
import {bin, cli, exec, place, roundhouse, Server, script, turn} from '../rig.js';

const task = () => ({task_id: randomUUID()});

async function sessions() {
  const server = roundhouse();
  const session = await server.call('agent/create_session', {profileId: 'resuming'});
  // Without a script of its own, the engine would play the one in the seeded history again.
  const prompt = ({sessionId} = session) => turn(server, sessionId, script({say: 'hello'}));
  await turn(server, session.sessionId, script({repeat: 500, steps: [{tool: 'look', output: 'found'}]}));
  await prompt();
  const {messages} = await server.call('agent/messages', {...session, limit: 2000});
  const fork = () => server.call('agent/fork_session', {...session, fromMessageId: messages.at(-1).id});
  const times = await race(9, {
    first: async () => prompt(await server.call('agent/create_session', {profileId: 'resuming'})),
    fork: () => fork().then(() => prompt()),
    resume: () => server.call('agent/close', session).then(() => prompt()),
    compact: () => server.call('agent/compact_session', session),
    warm: () => prompt(),
  });
  await server.end();
  report('Fork 1,000 messages, seed a new engine and prompt', times.fork, 'ms', 'a first prompt', times.first);
  report('Stop the engine, resume and prompt', times.resume, 'ms', 'a first prompt', times.first);
  report('Compact', times.compact, 'ms', 'a warm prompt', times.warm);
}

async function blobs() {
  const where = place();
  const server = roundhouse(where);
  const chunks = Array.from({length: 64}, () => randomBytes(2 ** 20));
  const address = `sha256:${createHash('sha256').update(Buffer.concat(chunks)).digest('hex')}`;
  const texts = chunks.map(chunk => chunk.toString('base64'));
  const file = await timed(() => writeFileSync(join(where.home, 'plain'), Buffer.concat(chunks), {flush: true}));
  const upload = await timed(async () => {
    const {upload_id} = await server.call('kernel/blob_begin', {media_type: 'a/b', byte_size: String(2 ** 26)});
    for (const [sequence, data_base64] of texts.entries())
      await server.call('kernel/blob_chunk', {upload_id, sequence, data_base64});
    await server.call('kernel/blob_commit', {upload_id, address});
  });
  const download = await timed(async () => {
    for (const index of chunks.keys())
      await server.call('kernel/blob_read', {address, offset: String(index * 2 ** 20), length: '1048576'});
  });
  await server.end();
  report('Upload a 64 MiB blob', upload, 'ms', 'write and sync a file', file);
  report('Read it back', download, 'ms', 'write and sync a file', file);
}

async function doors() {
  const [direct, shared] = [roundhouse(), roundhouse(place(), '--shared')];
  const {cwd, env} = place();
  const typed = start({cwd, env});
  const times = await race(3000, {
    direct: () => direct.call('kernel/create_task', task()),
    shared: () => shared.call('kernel/create_task', task()),
    typed: () => typed.call('kernel/create_task', task()),
  });
  report('A command through the typed client', times.typed, 'ms', 'plain stdio', times.direct);
  report('A command through `--shared`', times.shared, 'ms', 'plain stdio', times.direct);
  await shared.call('daemon/stop');

  const face = new Server([bin, 'acp'], place(), 'lines');
  await face.call('initialize', {protocolVersion: 1, clientCapabilities: {}});
  const acpSession = await face.call('session/new', {cwd, mcpServers: []});
  const {sessionId} = await direct.call('agent/create_session');
  const prompts = await race(200, {
    direct: () => turn(direct, sessionId, 'hello'),
    acp: () => face.call('session/prompt', {sessionId: acpSession.sessionId, prompt: [{type: 'text', text: 'hello'}]}),
  });
  report('A warm prompt through `acp`', prompts.acp, 'ms', 'plain stdio', prompts.direct);
  await Promise.all([direct.end(), shared.end(), face.end(), typed.close()]);
}

async function commandLine() {
  const where = place();
  const server = roundhouse(where);
  for (let count = 0; count < 20; count++) {
    await server.call('work/wait', {
      taskId: (await server.call('work/run', {taskId: `job-${count}`, prompt: 'hello'})).taskId,
    });
  }
  await server.end();
  const lines = [
    'ls',
    'show job-7',
    'logs job-7',
    'wait job-7',
    'call kernel/status',
    'verify',
    'export',
    'gc',
    'schema',
  ];
  const commands = Object.fromEntries(lines.map(line => [line, () => cli(where, ...line.split(' '))]));
  const {node, ...times} = await race(7, {node: () => exec(process.execPath, ['-e', ''], where), ...commands});
  for (const [line, time] of Object.entries(times))
    report(`\`roundhouse ${line}\`, 20 jobs stored`, time, 'ms', 'Node doing nothing', node);
}

async function largeRepository() {
  const where = place();
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=B', '-c', 'user.email=b@example.invalid', ...args], where);
  for (let file = 0; file < 20_000; file++) {
    const folder = join(where.cwd, `d${file % 200}`);
    mkdirSync(folder, {recursive: true});
    writeFileSync(join(folder, `f${file}`), `${file}\n`);
  }
  for (const args of [
    ['init', '-q'],
    ['add', '--all'],
    ['-c', 'gc.auto=0', 'commit', '-qm', 'Add files'],
  ])
    git(...args);
  const server = roundhouse(where);
  const {sessionId} = await server.call('agent/create_session');
  const times = await race(11, {
    status: () => git('status', '--porcelain'),
    run: () => turn(server, sessionId, script({write: 'd1/f1', text: randomUUID()})),
  });
  await server.end();
  report('A warm run with a diff, in a repository of 20,000 files', times.run, 'ms', '`git status`', times.status);
}

export default async function faces() {
  heading('Everything else');
  for (const suite of [sessions, blobs, doors, commandLine, largeRepository]) await suite();
}
