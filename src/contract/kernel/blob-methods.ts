import {type} from 'arktype';
import {form} from '../form.js';
import type {MethodTable} from '../method.js';
import {U32, U64} from '../numbers.js';
import {lazy} from '../schema.js';
import {Timestamp} from './time.js';
import {BlobAddress, Name} from './values.js';

const Descriptor = lazy(() =>
  type({
    address: BlobAddress(),
    media_type: 'string',
    byte_size: U64(),
    kek_id: 'string',
    created_at: Timestamp(),
    pinned: 'boolean',
    tombstoned: 'boolean',
  }),
);

const Addressed = form(() => type({address: BlobAddress()}));

const Pin = form(() => type({address: BlobAddress(), 'evidence_id?': Name()}));

export const blobMethods = {
  'kernel/blob_begin': {
    kind: 'command',
    summary: 'Starts an upload of exactly `byte_size` bytes, which lasts for an hour.',
    params: form(() => type({media_type: 'string', byte_size: U64()})),
    result: lazy(() => type({type: "'blob_begun'", upload_id: 'string'})),
  },
  'kernel/blob_chunk': {
    kind: 'command',
    summary: 'Adds up to 1 MiB, as padded base64. `sequence` counts from 0; the upload survives a refused chunk.',
    params: form(() => type({upload_id: 'string', sequence: U32(), data_base64: 'string'})),
    result: lazy(() => type({type: "'blob_chunk_accepted'", upload_id: 'string', sequence: U32()})),
  },
  'kernel/blob_commit': {
    kind: 'command',
    summary: 'Stores a whole upload under `address`, which must be the SHA-256 of its bytes.',
    params: form(() => type({upload_id: 'string', address: BlobAddress()})),
    result: lazy(() => type({type: "'blob_committed'", descriptor: Descriptor(), deduplicated: 'boolean'})),
  },
  'kernel/blob_abort': {
    kind: 'command',
    summary: 'Discards an upload.',
    params: form(() => type({upload_id: 'string'})),
    result: lazy(() => type({type: "'blob_aborted'", upload_id: 'string'})),
  },
  'kernel/blob_read': {
    kind: 'read',
    summary: 'Up to 1 MiB of a blob, checked against its hash. Past the end there are no bytes.',
    params: form(() => type({address: BlobAddress(), offset: U64(), length: U64()})),
    result: lazy(() => type({type: "'blob_bytes'", address: BlobAddress(), offset: U64(), data_base64: 'string'})),
  },
  'kernel/blob_stat': {
    kind: 'read',
    summary: "A blob's media type, size and pin.",
    params: Addressed,
    result: lazy(() => type({type: "'blob_stat'", descriptor: Descriptor()})),
  },
  'kernel/blob_pin': {
    kind: 'command',
    summary: 'Protects a blob from `gc` and from shredding. Each `evidence_id` holds a pin of its own.',
    params: Pin,
    result: lazy(() => type({type: "'blob_pinned'", descriptor: Descriptor()})),
  },
  'kernel/blob_unpin': {
    kind: 'command',
    summary: 'Removes the pin of one `evidence_id`, or every pin if none is given.',
    params: Pin,
    result: lazy(() => type({type: "'blob_unpinned'", descriptor: Descriptor()})),
  },
  'kernel/blob_shred': {
    kind: 'command',
    summary: 'Overwrites the bytes of a blob that is not pinned. No client can read or upload that address again.',
    params: Addressed,
    result: lazy(() => type({type: "'blob_shredded'", descriptor: Descriptor()})),
  },
} satisfies MethodTable;
