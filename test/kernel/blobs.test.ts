import {createHash} from 'node:crypto';
import test from 'ava';
import type {Daemon} from '../support/daemon.js';
import {startKernel} from './kernel.js';

const mebibyte = 2 ** 20;
const addressOf = (bytes: Buffer) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

const outcome = async (daemon: Daemon, method: string, params: object) =>
  (await daemon.request(`kernel/blob_${method}`, params)).error?.data.code ?? 'done';

/** Uploads every chunk, and gives the params that would commit them. */
async function stage(daemon: Daemon, bytes: Buffer, media_type = 'text/plain') {
  const {upload_id} = await daemon.call('kernel/blob_begin', {media_type, byte_size: String(bytes.length)});
  for (let sequence = 0; sequence * mebibyte < bytes.length; sequence++) {
    const data_base64 = bytes.subarray(sequence * mebibyte, (sequence + 1) * mebibyte).toString('base64');
    await daemon.call('kernel/blob_chunk', {upload_id, sequence, data_base64});
  }
  return {upload_id, address: addressOf(bytes)};
}

test.serial('a blob reads back in any range, is stored once, and appends no event, even while sealed', async t => {
  const kernel = startKernel(t, {flags: ['--sealed']});
  const {daemon} = kernel;
  const bytes = Buffer.alloc(2 * mebibyte + 5, 'seven é');
  const address = addressOf(bytes);
  const read = async (offset: number | string, length: number | string) => {
    const {data_base64} = await daemon.call('kernel/blob_read', {address, offset: `${offset}`, length: `${length}`});
    return Buffer.from(data_base64, 'base64');
  };

  const {descriptor, deduplicated} = await daemon.call('kernel/blob_commit', await stage(daemon, bytes));

  t.like(descriptor, {
    address,
    media_type: 'text/plain',
    byte_size: `${bytes.length}`,
    pinned: false,
    tombstoned: false,
  });
  t.false(deduplicated);
  t.deepEqual(await daemon.call('kernel/blob_stat', {address}), {type: 'blob_stat', descriptor});
  t.true((await read(7, '18446744073709551615')).equals(bytes.subarray(7, mebibyte + 7)));
  t.deepEqual(await read(2 * mebibyte - 2, 99), bytes.subarray(-7));
  t.is((await read('18446744073709551615', 1)).length, 0);
  t.like(await daemon.call('kernel/blob_commit', await stage(daemon, bytes)), {deduplicated: true});
  t.is(await outcome(daemon, 'commit', await stage(daemon, bytes, 'text/html')), 'blob_integrity');
  t.is(await outcome(daemon, 'commit', await stage(daemon, Buffer.alloc(0))), 'done');
  t.is(await kernel.watermark(), '1');
});

test.serial('an upload survives a refused chunk, and commits only whole and under its own address', async t => {
  const {daemon} = startKernel(t);
  const address = addressOf(Buffer.from('abcd'));
  const {upload_id} = await daemon.call('kernel/blob_begin', {media_type: 'text/plain', byte_size: '4'});
  const chunk = (sequence: number, data_base64: string) => outcome(daemon, 'chunk', {upload_id, sequence, data_base64});

  for (const text of ['YQ', 'Y Q==', '-_==', Buffer.alloc(mebibyte + 1).toString('base64')]) {
    t.is(await chunk(0, text), 'validation');
  }
  t.is(await chunk(1, btoa('a')), 'blob_integrity');
  t.is(await chunk(0, btoa('abcde')), 'blob_integrity');
  t.is(await chunk(0, btoa('ab')), 'done');
  t.is(await outcome(daemon, 'stat', {address}), 'not_found');
  t.is(await chunk(1, btoa('cd')), 'done');
  t.is(await outcome(daemon, 'commit', {upload_id, address: address.toUpperCase()}), 'validation');
  t.is(await outcome(daemon, 'commit', {upload_id, address}), 'done');

  t.is(await outcome(daemon, 'commit', {...(await stage(daemon, Buffer.from('abce'))), address}), 'blob_integrity');
  const aborted = await stage(daemon, Buffer.from('never'));
  t.is(await outcome(daemon, 'abort', {upload_id: aborted.upload_id}), 'done');
  t.is(await outcome(daemon, 'commit', aborted), 'not_found');
  t.is(await outcome(daemon, 'begin', {media_type: '', byte_size: '1'}), 'blob_integrity');
  t.is(await outcome(daemon, 'begin', {media_type: 'a/b', byte_size: `${2n ** 63n}`}), 'blob_integrity');
});

test.serial('a pin keeps a blob from being shredded, and a shredded address is dead', async t => {
  const kernel = startKernel(t);
  const {daemon} = kernel;
  const bytes = Buffer.from('secret');
  const address = addressOf(bytes);
  t.is(await outcome(daemon, 'pin', {address}), 'not_found');
  const staged = await stage(daemon, bytes);
  const payload_ref = {digest: address, media_type: 'text/plain', byte_size: '6', evidence_pin: true};

  const pipelined = await Promise.all([
    outcome(daemon, 'commit', staged),
    kernel.outcome('ingest_record', {kind: 'memory', payload: {}, payload_ref}),
    outcome(daemon, 'shred', {address}),
  ]);

  t.deepEqual(pipelined, ['done', 'applied', 'validation']);
  t.like(await daemon.call('kernel/blob_unpin', {address}), {descriptor: {pinned: false}});
  t.like(await daemon.call('kernel/blob_pin', {address}), {descriptor: {pinned: true}});
  t.is(await outcome(daemon, 'shred', {address}), 'validation');
  await daemon.call('kernel/blob_unpin', {address});
  t.like(await daemon.call('kernel/blob_shred', {address}), {descriptor: {tombstoned: true}});
  t.is(await outcome(daemon, 'shred', {address}), 'done');
  t.is(await outcome(daemon, 'stat', {address}), 'blob_tombstoned');
  t.is(await outcome(daemon, 'pin', {address}), 'blob_tombstoned');
  t.is(await outcome(daemon, 'read', {address, offset: '0', length: '1'}), 'blob_tombstoned');
  t.is(await outcome(daemon, 'commit', await stage(daemon, bytes)), 'blob_tombstoned');
});
