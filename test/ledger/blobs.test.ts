import {randomBytes} from 'node:crypto';
import {readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {collectContent} from '../../src/ledger/maintenance/gc.js';
import {verify} from '../../src/ledger/maintenance/verify.js';
import {startDaemon} from '../support/daemon.js';
import {addressOf, createSession, envelope, open, query, range, say, upload} from './support.js';

const bytesOf = (folder: string) =>
  readdirSync(folder)
    .filter(name => name.startsWith('ledger.db'))
    .map(name => readFileSync(join(folder, name), 'latin1'))
    .join('');

test('no byte of a shredded blob stays in the files of a running daemon', async t => {
  const daemon = startDaemon(t);
  const store = async (text: string) => {
    const {upload_id} = await daemon.call('kernel/blob_begin', {media_type: 'a/b', byte_size: `${text.length}`});
    await daemon.call('kernel/blob_chunk', {upload_id, sequence: 0, data_base64: btoa(text)});
    await daemon.call('kernel/blob_commit', {upload_id, address: addressOf(text)});
  };
  const secrets = range(60).map(n => `<secret ${n}>`.repeat(n === 0 ? 9000 : 5 + ((n * 37) % 90)));
  for (const secret of [...secrets, secrets[0]!]) await store(secret);
  t.true(bytesOf(daemon.store).includes('<secret 0>'));

  const left = [];
  for (const n of range(60).map(n => (n * 7) % 60)) {
    await daemon.call('kernel/blob_shred', {address: addressOf(secrets[n]!)});
    if (bytesOf(daemon.store).includes(`<secret ${n}>`)) left.push(n);
  }

  t.deepEqual(left, []);
});

test('nor does one stay after gc has moved it between pages', async t => {
  const ledger = await open(t);
  const other = await open(t, {folder: ledger.folder});
  const secrets = range(1500).map(n => `<secret ${n}>`.repeat(3 + ((n * 37) % 60)));
  const kept = range(1500).filter(n => (n * n) % 7 === 1 || n % 11 === 0);
  await ledger.run(tx => secrets.map(secret => tx.putBlob(secret, 'text/plain')));
  await Promise.all(kept.map(n => ledger.blobs.pin(addressOf(secrets[n]!))));
  await collectContent(ledger.folder, {olderThanMs: 0, now: new Date(Date.now() + 1000)});
  const [spared, ...shredded] = kept.map(n => addressOf(secrets[n]!));

  for (const address of shredded) {
    await ledger.blobs.unpin(address);
    await ledger.blobs.shred(address);
  }

  await other.run(tx => [createSession(tx, 's'), say(tx, 's', 'words')]);
  t.is(await other.text(spared!), secrets[0]);
  await Promise.all([ledger.close(), other.close()]);
  t.like(await verify(ledger.folder), {ok: true});
  t.deepEqual([...new Set(bytesOf(ledger.folder).match(/<secret \d+>/g))], ['<secret 0>']);
});

test('shredded content reads as absent, until the daemon stores it again', async t => {
  const ledger = await open(t);
  await ledger.run(tx => [createSession(tx, 's'), say(tx, 's', 'words')]);
  const content = async () => (await ledger.facts('s', {after: 3, limit: 1})).facts[0]?.content;

  await ledger.blobs.shred(addressOf('words'));
  t.is(await content(), undefined);
  await t.throwsAsync(upload(ledger, 'words'), {code: 'blob_tombstoned'});
  await ledger.run(tx => tx.putBlob('words', 'text/plain'));

  t.is(await content(), 'words');
});

test('an upload outlives its daemon, and lapses after an hour', async t => {
  let now = 0;
  const first = await open(t, {now: () => new Date(now)});
  const [kept, lapsing] = await Promise.all([first.blobs.begin('a/b', 2n), first.blobs.begin('a/b', 2n)]);
  await first.blobs.chunk(kept, 0, Buffer.from('a'));
  await first.close();
  const {blobs} = await open(t, {folder: first.folder, now: () => new Date(now)});

  now = 3_599_999;
  await blobs.chunk(kept, 1, Buffer.from('b'));
  t.like(await blobs.commit(kept, addressOf('ab')), {deduplicated: false, descriptor: {byte_size: '2'}});
  now++;
  await t.throwsAsync(blobs.chunk(lapsing, 0, Buffer.from('a')), {code: 'not_found'});
});

test('a range is read across parts, and one that was altered or cut short is refused', async t => {
  const ledger = await open(t);
  const bytes = randomBytes(2_000_000);
  const address = await upload(ledger, bytes);
  await ledger.run(tx => tx.putBlob(bytes, 'text/plain'));

  t.true((await ledger.blobs.read(address, 600_000, 5e6)).equals(bytes.subarray(600_000, 600_000 + 2 ** 20)));
  await query(ledger.folder, 'UPDATE parts SET bytes = zeroblob(length(bytes)) WHERE start = 0');
  await query(ledger.folder, 'DELETE FROM parts WHERE start = 1400000');
  await t.throwsAsync(ledger.blobs.read(address, 10, 1), {code: 'blob_integrity'});
  await t.throwsAsync(ledger.blobs.read(address, 1_399_999, 2), {code: 'blob_integrity'});
  t.true((await ledger.blobs.read(address, 700_000, 9)).equals(bytes.subarray(700_000, 700_009)));
});

test("a record's evidence_pin holds against a shred sent straight after it", async t => {
  const ledger = await open(t);
  const address = await upload(ledger, 'proof');
  const payload_ref = {digest: address, media_type: 'text/plain', byte_size: '5', evidence_pin: true};

  void ledger.run(tx => tx.submit(envelope('k', {type: 'ingest_record', kind: 'memory', payload: {}, payload_ref})));

  await t.throwsAsync(ledger.blobs.shred(address), {code: 'validation'});
  t.like(await ledger.blobs.unpin(address), {pinned: false});
  t.like(await ledger.blobs.shred(address), {tombstoned: true});
});
