import {existsSync} from 'node:fs';
import {link, mkdtemp, open, rm} from 'node:fs/promises';
import {join} from 'node:path';
import {messageOf, Refusal} from '../../contract/errors.js';
import type {BlobStatements} from '../../store/blobs.js';
import {databaseFile, makeFolder, openStore} from '../../store/open.js';
import {partBytes, type Store} from '../../store/store.js';
import {BlobCheck, ChainCheck} from './checks.js';
import {damagedEvent} from './damage.js';
import {exportFormat} from './export.js';
import {type ExportLine, readLine} from './export-lines.js';
import {type Recorded, Replay} from './replay.js';

export interface Imported {
  events: number;
  blobs: number;
  head_hash: string;
}

const flushLength = 2 * 2 ** 20;

function checkHeader(text: string): void {
  const header = text.startsWith('{') ? JSON.parse(text) : undefined;
  if (header?.format !== exportFormat.format) throw new Error('This is not the output of a plain `roundhouse export`.');
  if (header.version !== exportFormat.version) throw new Error('This export is from a newer Roundhouse. Upgrade.');
}

/** Checks an export line by line, and writes it to a store that nobody else has. */
class Importer {
  readonly #chain = new ChainCheck();
  readonly #blobs = new BlobCheck();
  readonly #replay: Replay;
  #events: Recorded[] = [];
  #writes: ((table: BlobStatements) => Promise<void>)[] = [];
  #lines = 0;
  #ended = false;

  constructor(private readonly store: Store) {
    this.#replay = new Replay(store.log);
  }

  async read(input: AsyncIterable<string[]>): Promise<Imported> {
    let pending = 0;
    for await (const texts of input) {
      for (const text of texts) {
        this.#take(text);
        pending += text.length;
      }
      if (pending < flushLength) continue;
      await this.#flush();
      pending = 0;
    }
    if (!this.#ended) throw new Error(`The export is cut short after ${this.#lines} lines.`);
    await this.#flush();
    return {events: this.#chain.sequence, blobs: this.#blobs.count, head_hash: this.#chain.hash};
  }

  #take(text: string): void {
    try {
      if (this.#ended) throw new Error('It comes after the end of the export.');
      if (this.#lines === 0) checkHeader(text);
      else this.#apply(readLine(text));
    } catch (error) {
      throw new Error(`Line ${this.#lines + 1} of the export: ${messageOf(error)}`);
    }
    this.#lines++;
  }

  #apply(line: ExportLine): void {
    if ('event' in line) {
      const text = JSON.stringify(line.event);
      this.#chain.add(Number(line.event.global_sequence), text, line.hash);
      this.#events.push({event: line.event, text});
    } else if ('unreadable' in line) throw damagedEvent(line.sequence, 'was damaged before it was exported');
    else if ('blob' in line) {
      this.#blobs.begin(line.blob);
      const id = this.#blobs.count;
      this.#writes.push(table => table.restore(id, line.blob));
    } else if ('bytes' in line) this.#addPart(Buffer.from(line.bytes, 'base64'));
    else if ('pin' in line) this.#writes.push(table => table.pin(line.pin.address, line.pin.holder));
    else this.#end(line.end);
  }

  #addPart(bytes: Buffer): void {
    if (bytes.length > partBytes) throw this.#blobs.damage();
    const {count: id, offset} = this.#blobs;
    this.#blobs.add(bytes);
    this.#writes.push(table => table.addPart(id, offset, bytes));
  }

  #end({lines, head_hash}: {lines: number; head_hash: string}): void {
    this.#blobs.end();
    if (lines !== this.#lines) throw new Error(`${lines} lines were written before it, but ${this.#lines} were read.`);
    if (head_hash !== this.#chain.hash) throw new Error('The last event does not have the head hash.');
    this.#ended = true;
  }

  async #flush(): Promise<void> {
    await this.#replay.apply(this.#events.splice(0));
    const writes = this.#writes.splice(0);
    if (writes.length === 0) return;
    await this.store.blobs.write(async table => {
      for (const write of writes) await write(table);
    });
  }
}

async function fill(folder: string, input: AsyncIterable<string[]>): Promise<Imported> {
  const store = await openStore(folder);
  try {
    const imported = await new Importer(store).read(input);
    // Only the database file is kept, so nothing may be left in the WAL.
    await store.blobs.truncateWal();
    return imported;
  } finally {
    await store.close();
  }
}

async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder);
  await handle.sync().finally(() => handle.close());
}

/** Makes a store from the lines of an exact export. It is built aside, and appears whole or not at all. */
export async function importStore(folder: string, input: AsyncIterable<string[]>): Promise<Imported> {
  const file = databaseFile(folder);
  const existing = [file, `${file}-wal`].find(path => existsSync(path));
  if (existing) throw new Refusal('validation', `${existing} exists. Import into a new folder, named with --store.`);
  makeFolder(folder);
  const staging = await mkdtemp(join(folder, 'import-'));
  try {
    const imported = await fill(staging, input);
    // Unlike a rename, a link fails if a daemon has made a store here meanwhile.
    await link(databaseFile(staging), file);
    await syncFolder(folder);
    return imported;
  } finally {
    await rm(staging, {recursive: true, force: true});
  }
}
