import {randomBytes} from 'node:crypto';
import test, {type ExecutionContext} from 'ava';
import type {Transaction} from '../../src/ledger/ledger.js';
import {piped} from '../support/piped.js';
import {addressOf, appendFact, author, createSession, envelope, open, say, upload} from './support.js';

const day = 86_400_000;

async function cli(t: ExecutionContext, folder: string, ...args: string[]) {
  return JSON.parse((await piped(t, '', [...args, '--json', '--store', folder])).stdout);
}

function startRun(tx: Transaction, sessionId: string) {
  const runId = `run of ${sessionId}`;
  appendFact(tx, sessionId, 'run_started', {runId, turnId: 't', attemptId: runId, owner: 'd', approvals: 'ask'});
  return runId;
}

function recordEvidence(tx: Transaction, text: string, correlation_id: string) {
  const ref = tx.putBlob(text, 'text/plain');
  tx.command({...author, correlation_id}, {type: 'record_evidence', evidence_id: text, kind: 'transcript', ref});
}

test('gc drops old content and keeps what is in use, pinned or referred to, and every fact', async t => {
  let age = 40 * day;
  const ledger = await open(t, {now: () => new Date(Date.now() - age)});
  const bulk = randomBytes(3_000_000).toString('hex');
  await ledger.run(tx => {
    for (const id of ['old', 'running', 'resumed', 'queued']) {
      createSession(tx, id);
      say(tx, id, id);
      say(tx, id, `shared by ${id === 'running' ? 'old' : id}`);
    }
    for (const text of [bulk, 'pinned', 'renewed']) say(tx, 'old', text);
    recordEvidence(tx, 'old evidence', 'run of old');
    recordEvidence(tx, 'running evidence', startRun(tx, 'running'));
    appendFact(tx, 'queued', 'message_queued', {queued: {content: tx.putBlob('undelivered', 'text/plain')}});
  });
  await ledger.blobs.pin(addressOf('pinned'));
  const [, ref, digest] = await Promise.all(['stray', 'cited', 'ingested'].map(text => upload(ledger, text)));
  await ledger.run(tx => {
    const payload_ref = {digest, media_type: 'text/plain', byte_size: '8'};
    tx.submit(envelope('a', {type: 'record_evidence', evidence_id: 'e', kind: 'log', ref}));
    tx.submit(envelope('b', {type: 'ingest_record', kind: 'memory', payload: {}, payload_ref}));
  });
  await ledger.blobs.chunk(await ledger.blobs.begin('a/b', 9n), 0, Buffer.from('half'));
  age = 0;
  await ledger.run(tx => [appendFact(tx, 'resumed', 'session_renamed', {}), tx.putBlob('renewed', 'text/plain')]);
  await upload(ledger, 'recent');
  const inProgress = await ledger.blobs.begin('a/b', 0n);
  const dropped = [bulk, 'old', 'old evidence', 'stray'];
  const kept = ['running', 'resumed', 'queued', 'undelivered', 'shared by old', 'running evidence'];
  const present = async () => {
    const texts = [...dropped, ...kept, 'pinned', 'renewed', 'cited', 'ingested', 'recent'];
    return Promise.all(texts.map(async text => (await ledger.text(addressOf(text))) !== undefined));
  };
  const tallies = {blobs: {count: 4, bytes: dropped.join('').length}, uploads: {count: 1, bytes: 4}};

  t.like(await cli(t, ledger.folder, 'gc', '--dry-run'), {dryRun: true, ...tallies});
  t.like(await cli(t, ledger.folder, 'gc', '--older-than', '6w'), {blobs: {count: 0}, uploads: {count: 1}});
  t.deepEqual(await present(), Array(15).fill(true));
  const collected = await cli(t, ledger.folder, 'gc');

  t.like(collected, {blobs: tallies.blobs});
  t.true(collected.before > 6e6 && collected.after < 3e5, JSON.stringify(collected));
  t.deepEqual(await present(), [...Array(4).fill(false), ...Array(11).fill(true)]);
  t.like(await cli(t, ledger.folder, 'verify'), {ok: true, events: ledger.head});
  await t.throwsAsync(ledger.blobs.stat(addressOf('stray')), {code: 'not_found'});
  t.is(await ledger.text(await upload(ledger, 'stray')), 'stray');
  await t.notThrowsAsync(ledger.blobs.commit(inProgress, addressOf('')));
});

test('an age without a unit is a usage error', async t => {
  const {exitCode, stderr} = await piped(t, '', ['gc', '--older-than', '30']);

  t.is(exitCode, 2);
  t.regex(stderr, /such as 30d/);
});
