// The main job from end to end, with no account and no network: the `shell` engine changes a file after an approval,
// and a second daemon reads the receipt and the evidence back from the store.
import {execFileSync} from 'node:child_process';
import {mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {start} from 'roundhouse';

const scratch = mkdtempSync(join(tmpdir(), 'roundhouse-'));
const [store, cwd] = [join(scratch, 'store'), join(scratch, 'repository')];

async function run(client) {
  const {sessionId} = await client.call('agent/create_session', {profileId: 'shell', cwd, approvals: 'ask'});
  const events = client.events();
  const {runId} = await client.call('agent/prompt', {sessionId, text: 'echo world >> hello.txt && wc -l hello.txt'});
  for await (const {type, payload} of events) {
    if (type === 'approval_requested') {
      console.log(`Asked:    ${payload.resources.join(', ')}`);
      await client.call('agent/resolve_approval', {sessionId, approvalId: payload.approvalId, decision: 'allow_once'});
    }
    if (type === 'run_finished') break;
  }
  const {lastRun} = await client.call('agent/wait', {sessionId});
  console.log(`Finished: ${lastRun.status}, ${JSON.stringify(lastRun.text)}`);
  return runId;
}

async function readBack(client, runId) {
  const {records} = await client.call('kernel/list_projection', {projection: 'receipt', where: {action: 'approval'}});
  for (const {receipt} of records) console.log(`Receipt:  ${receipt.to} by ${receipt.actor.kind} at ${receipt.ts}`);
  for (const kind of ['transcript', 'diff']) {
    const {record} = await client.call('kernel/get_projection', {projection: 'evidence', id: `${kind}:${runId}`});
    const {ref: address, byte_size: length} = record.evidence;
    const {data_base64} = await client.call('kernel/blob_read', {address, offset: '0', length});
    console.log(`\nEvidence: ${kind} ${address}\n${Buffer.from(data_base64, 'base64')}`.trimEnd());
  }
}

function withDaemon(use) {
  const client = start({store});
  return use(client).finally(() => client.close());
}

try {
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'hello.txt'), 'hello\n');
  execFileSync('git', ['init', '--quiet'], {cwd});
  const runId = await withDaemon(run);
  await withDaemon(client => readBack(client, runId));
} finally {
  rmSync(scratch, {recursive: true, force: true});
}
