import type {blobMethods} from '../contract/kernel/blob-methods.js';
import {invalid} from '../contract/kernel/refusals.js';
import {checkStorable} from '../contract/kernel/strict.js';
import type {Context, Handlers} from './handler.js';
import {toPosition} from './kernel-reads.js';

/** Node's decoder skips whatever it does not understand, so only a round trip shows that nothing was lost. */
function fromBase64(text: string): Buffer {
  const bytes = Buffer.from(text, 'base64');
  if (bytes.toString('base64') !== text) throw invalid('data_base64 must be padded base64, with no spaces or newlines');
  return bytes;
}

export function blobHandlers({ledger}: Context): Handlers<typeof blobMethods> {
  return {
    async 'kernel/blob_begin'({media_type, byte_size}) {
      checkStorable({media_type});
      return {type: 'blob_begun', upload_id: await ledger.blobs.begin(media_type, BigInt(byte_size))};
    },
    async 'kernel/blob_chunk'({upload_id, sequence, data_base64}) {
      await ledger.blobs.chunk(upload_id, sequence, fromBase64(data_base64));
      return {type: 'blob_chunk_accepted', upload_id, sequence};
    },
    async 'kernel/blob_commit'({upload_id, address}, call) {
      // The next command may pin this blob, by naming it in a record.
      call.hold();
      return {type: 'blob_committed', ...(await ledger.blobs.commit(upload_id, address))};
    },
    async 'kernel/blob_abort'({upload_id}) {
      await ledger.blobs.abort(upload_id);
      return {type: 'blob_aborted', upload_id};
    },
    async 'kernel/blob_read'({address, offset, length}) {
      const bytes = await ledger.blobs.read(address, toPosition(offset), toPosition(length));
      return {type: 'blob_bytes', address, offset, data_base64: bytes.toString('base64')};
    },
    async 'kernel/blob_stat'({address}) {
      return {type: 'blob_stat', descriptor: await ledger.blobs.stat(address)};
    },
    async 'kernel/blob_pin'({address, evidence_id}) {
      checkStorable({evidence_id});
      return {type: 'blob_pinned', descriptor: await ledger.blobs.pin(address, evidence_id)};
    },
    async 'kernel/blob_unpin'({address, evidence_id}) {
      checkStorable({evidence_id});
      return {type: 'blob_unpinned', descriptor: await ledger.blobs.unpin(address, evidence_id)};
    },
    async 'kernel/blob_shred'({address}) {
      return {type: 'blob_shredded', descriptor: await ledger.blobs.shred(address)};
    },
  };
}
