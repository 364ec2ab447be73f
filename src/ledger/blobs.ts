import {createHash, randomUUID} from 'node:crypto';
import pLimit from 'p-limit';
import {Refusal} from '../contract/errors.js';
import type {BlobStatements, BlobTable, StoredBlob, Upload} from '../store/blobs.js';
import {sha256} from '../store/digest.js';
import {partBytes} from '../store/store.js';
import type {BlobDescriptor, Blobs} from './ledger.js';

export const uploadLifeMs = 3_600_000;
const maxMediaTypeBytes = 65_535;
/** Whoever pins without naming evidence. */
const operator = '';

const damaged = (message: string) => new Refusal('blob_integrity', message);
const shredded = (address: string) => new Refusal('blob_tombstoned', `${address} was shredded.`);

const describe = (blob: StoredBlob): BlobDescriptor => ({
  address: blob.address,
  media_type: blob.media_type,
  byte_size: String(blob.size),
  kek_id: 'none',
  created_at: blob.created_at,
  pinned: blob.pinned === 1,
  tombstoned: blob.state === 'shredded',
});

async function known(table: BlobStatements, address: string): Promise<StoredBlob> {
  const blob = await table.find(address);
  if (!blob) throw new Refusal('not_found', `No blob has the address ${address}.`);
  return blob;
}

async function stored(table: BlobStatements, address: string): Promise<StoredBlob> {
  const blob = await known(table, address);
  if (blob.state === 'shredded') throw shredded(address);
  if (blob.state === 'pruned') throw new Refusal('not_found', `${address} was pruned by gc.`);
  return blob;
}

/** The bytes from `from` up to `to`. Each part has its own hash, so a range is checked without reading the whole. */
export async function readRange(table: BlobStatements, blob: number, from: number, to: number): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let reached = from;
  for (const {start, hash, bytes} of await table.parts(blob, from, to)) {
    if (start > reached || sha256(bytes) !== hash) break;
    pieces.push(bytes.subarray(reached - start, to - start));
    reached = start + bytes.length;
  }
  if (reached < to) throw damaged(`The blob's bytes were altered or cut short at offset ${reached}.`);
  return Buffer.concat(pieces);
}

/** Uploads are staged in the store, so they take no memory and outlive a restart. */
export class BlobService implements Blobs {
  readonly #turns = pLimit(1);

  constructor(
    private readonly table: BlobTable,
    private readonly now: () => Date,
    /** Waits for the steps given so far, since an event can pin a blob. */
    private readonly stepsSettled: () => Promise<void>,
  ) {}

  async begin(mediaType: string, byteSize: bigint): Promise<string> {
    const typeBytes = Buffer.byteLength(mediaType);
    if (typeBytes < 1 || typeBytes > maxMediaTypeBytes) throw damaged('media_type must be 1 to 65,535 bytes long.');
    if (byteSize >= 2n ** 63n) throw damaged('byte_size must be below 2^63.');
    const id = randomUUID();
    await this.#write(table => table.beginUpload(id, mediaType, byteSize, this.now().toISOString()));
    return id;
  }

  async chunk(uploadId: string, sequence: number, bytes: Buffer): Promise<void> {
    if (bytes.length > partBytes) throw new Refusal('validation', 'data_base64 must decode to at most 1 MiB.');
    return this.#write(async table => {
      const upload = await this.#upload(table, uploadId);
      if (sequence !== upload.chunks) throw damaged(`sequence must be ${upload.chunks} (was ${sequence}).`);
      if (upload.received + bytes.length > upload.size) {
        throw damaged(`The chunk takes the upload past its byte_size of ${upload.size}.`);
      }
      await table.addChunk(upload, bytes);
    });
  }

  commit(uploadId: string, address: string): Promise<{descriptor: BlobDescriptor; deduplicated: boolean}> {
    return this.#turns(async () => {
      const actual = await this.#addressOfUpload(uploadId);
      if (actual !== address) throw damaged(`The bytes uploaded have the address ${actual}, not ${address}.`);
      return this.table.write(async table => {
        const deduplicated = await this.#place(table, await this.#upload(table, uploadId), address);
        return {descriptor: describe(await stored(table, address)), deduplicated};
      });
    });
  }

  abort(uploadId: string): Promise<void> {
    return this.#write(async table => table.dropUpload(await this.#upload(table, uploadId)));
  }

  read(address: string, offset: number, length: number): Promise<Buffer> {
    return this.table.read(async table => {
      const {id, size} = await stored(table, address);
      const end = Math.min(size, offset + Math.min(length, partBytes));
      return offset < end ? readRange(table, id, offset, end) : Buffer.alloc(0);
    });
  }

  stat(address: string): Promise<BlobDescriptor> {
    return this.table.read(async table => describe(await stored(table, address)));
  }

  pin(address: string, evidenceId = operator): Promise<BlobDescriptor> {
    return this.#write(async table => {
      const blob = await stored(table, address);
      await table.pin(address, evidenceId);
      return describe({...blob, pinned: 1});
    });
  }

  unpin(address: string, evidenceId?: string): Promise<BlobDescriptor> {
    return this.#writeAfterSteps(async table => {
      await table.unpin(address, evidenceId);
      return describe(await known(table, address));
    });
  }

  async shred(address: string): Promise<BlobDescriptor> {
    const descriptor = await this.#writeAfterSteps(async table => {
      const blob = await known(table, address);
      if (blob.pinned) throw new Refusal('validation', `${address} is pinned. Unpin it first.`);
      await table.shred(blob.id);
      return describe({...blob, state: 'shredded'});
    });
    if (await this.table.truncateWal()) return descriptor;
    throw new Refusal(
      'storage',
      `${address} is shredded, but another process's long read keeps a copy. Shred it again.`,
    );
  }

  /** Resolves once the calls given so far have ended. */
  idle(): Promise<void> {
    return this.#turns(() => {});
  }

  #write<T>(work: (table: BlobStatements) => Promise<T>): Promise<T> {
    return this.#turns(() => this.table.write(work));
  }

  #writeAfterSteps<T>(work: (table: BlobStatements) => Promise<T>): Promise<T> {
    return this.#turns(() => this.stepsSettled().then(() => this.table.write(work)));
  }

  async #upload(table: BlobStatements, id: string): Promise<Upload> {
    const upload = await table.upload(id);
    if (upload && this.now().getTime() < Date.parse(upload.created_at) + uploadLifeMs) return upload;
    throw new Refusal('not_found', `upload_id ${id} is unknown or has lapsed.`);
  }

  /** A piece at a time and outside the write lock, since the upload may be large. */
  async #addressOfUpload(id: string): Promise<string> {
    const {blob, size, received} = await this.table.read(table => this.#upload(table, id));
    if (received < size) throw damaged(`The upload has ${received} of its ${size} bytes.`);
    const hash = createHash('sha256');
    for (let from = 0; from < size; from += partBytes) {
      hash.update(await this.table.read(table => readRange(table, blob, from, Math.min(from + partBytes, size))));
    }
    return `sha256:${hash.digest('hex')}`;
  }

  /** True if the bytes were stored already. */
  async #place(table: BlobStatements, upload: Upload, address: string): Promise<boolean> {
    const now = this.now().toISOString();
    const existing = await table.find(address);
    if (existing?.state === 'shredded') throw shredded(address);
    if (existing?.state !== 'stored') {
      await table.finishUpload(upload, address, now);
      return false;
    }
    if (existing.media_type !== upload.media_type) throw damaged(`${address} is stored as ${existing.media_type}.`);
    await table.dropUpload(upload);
    await table.renew(existing.id, now);
    return true;
  }
}
