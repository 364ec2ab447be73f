import {statSync} from 'node:fs';
import {existingFile, openWriter} from '../../store/open.js';
import {Pruner, type Tally} from '../../store/prune.js';
import {truncateWal, walSize} from '../../store/wal.js';
import {uploadLifeMs} from '../blobs.js';

export interface GcOptions {
  olderThanMs: number;
  dryRun?: boolean;
  now?: Date;
}

export interface Collected {
  blobs: Tally;
  uploads: Tally;
  /** The store's size in bytes. */
  before: number;
  after: number;
}

const sizeOf = (file: string): number => statSync(file).size + walSize(file);

/** Drops old content and lapsed uploads, keeps every fact, and shrinks the file. Daemons may be running. */
export async function collectContent(
  folder: string,
  {olderThanMs, dryRun = false, now = new Date()}: GcOptions,
): Promise<Collected> {
  const file = existingFile(folder);
  const before = sizeOf(file);
  const ago = (ms: number) => new Date(Math.max(0, now.getTime() - ms)).toISOString();
  const {writer} = await openWriter(folder);
  try {
    const pruner = new Pruner(writer, dryRun);
    const blobs = await pruner.blobs(ago(olderThanMs));
    const uploads = await pruner.uploads(ago(uploadLifeMs));
    if (!dryRun) {
      await pruner.shrink();
      await truncateWal(writer, 5000);
    }
    return {blobs, uploads, before, after: sizeOf(file)};
  } finally {
    await writer.close();
  }
}
