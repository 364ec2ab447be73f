import type {LoggedEvent} from '../../contract/log.js';
import {isObject} from '../../contract/object.js';
import {sha256} from '../../store/digest.js';
import {Scratch} from '../../store/scratch.js';
import {type ScannedEvent, type Snapshot, withSnapshot} from '../../store/snapshot.js';
import {contentOf, parseEvent, recordOf} from '../facts.js';
import {BlobCheck, ChainCheck} from './checks.js';
import {Damage, damagedEvent, type Place} from './damage.js';
import {type Recorded, Replay} from './replay.js';

export type Verdict =
  | {ok: true; events: number; blobs: number; head_hash: string}
  | {ok: false; damaged: Place; sequence?: number; message: string};

type Checked = Recorded & ScannedEvent;

function parseChecked(sequence: number, text: string): LoggedEvent {
  try {
    const event = parseEvent(text);
    if (isObject(event) && event.global_sequence === String(sequence)) return event;
  } catch {
    // Only a rewritten chain gets here, and it is reported below.
  }
  throw damagedEvent(sequence, 'is not an event with this sequence');
}

async function replayChunk(snapshot: Snapshot, replay: Replay, chunk: Checked[]): Promise<void> {
  const streams = await replay.apply(chunk);
  const contents = chunk.flatMap(({event}) => contentOf(event) ?? []);
  const unknown = contents.length > 0 ? await snapshot.unknown(contents) : undefined;
  for (const [index, {event, sequence, columns}] of chunk.entries()) {
    const expected = [streams[index], event.aggregate_type, event.idempotency_key, recordOf(event)];
    if (columns !== JSON.stringify(expected)) throw damagedEvent(sequence, 'does not match its indexed columns');
    if (unknown?.has(contentOf(event) ?? '')) {
      throw new Damage('blob', `Blob ${contentOf(event)}, which event ${sequence} names, is missing.`, sequence);
    }
  }
}

/** Where the chain breaks, gives the events before the break first, since one of them may be the first bad one. */
async function* chainedChunks(snapshot: Snapshot): AsyncGenerator<Checked[]> {
  const chain = new ChainCheck();
  for await (const scanned of snapshot.events()) {
    const chunk: Checked[] = [];
    try {
      for (const {sequence, hash, text, columns} of scanned) {
        chain.add(sequence, text, hash);
        chunk.push({sequence, hash, text, columns, event: parseChecked(sequence, text)});
      }
    } finally {
      yield chunk;
    }
  }
}

async function verifyLog(snapshot: Snapshot, scratch: Scratch, head: string | undefined): Promise<void> {
  const replay = new Replay(scratch);
  let hasHead = head === undefined;
  let replaying: Promise<void> | undefined;
  try {
    // Each chunk is hashed and parsed while SQLite writes the rows of the one before.
    for await (const chunk of chainedChunks(snapshot)) {
      hasHead ||= chunk.some(({hash}) => hash === head);
      await replaying;
      replaying = replayChunk(snapshot, replay, chunk);
      replaying.catch(() => {});
    }
  } finally {
    await replaying;
  }
  if (!hasHead) throw new Damage('head', `No event has the hash ${head}: the log was cut short or rewritten.`);
}

async function verifyRows(scratch: Scratch): Promise<void> {
  const mismatch = await scratch.firstMismatch();
  if (!mismatch) return;
  const {kind, id, fault, changed} = mismatch;
  throw new Damage('row', `The ${kind} row ${JSON.stringify(id)} ${fault} a replay of the log.`, changed ?? undefined);
}

async function verifyBlobs(snapshot: Snapshot): Promise<number> {
  const check = new BlobCheck();
  for await (const item of snapshot.blobs()) {
    if ('address' in item) check.begin(item);
    else if (item.start === check.offset && sha256(item.bytes) === item.hash) check.add(item.bytes);
    else throw check.damage();
  }
  check.end();
  return check.count;
}

async function verifyContents(snapshot: Snapshot, head: string | undefined): Promise<Verdict> {
  const scratch = await Scratch.on(snapshot.connection);
  await verifyLog(snapshot, scratch, head);
  await verifyRows(scratch);
  return {ok: true, events: snapshot.tip.sequence, blobs: await verifyBlobs(snapshot), head_hash: snapshot.tip.hash};
}

async function verifyFile(snapshot: Snapshot): Promise<void> {
  const fault = await snapshot.fileFault();
  if (fault) throw new Damage('file', `The database is damaged: ${fault}`);
}

/**
 * Checks the chain, the rows against a replay, every blob and the file's indexes. `head` is a hash that was noted
 * earlier, and must be some event's. Rejects if the store cannot be read at all.
 */
export async function verify(folder: string, head?: string): Promise<Verdict> {
  // On a connection of its own, so that it runs on another core.
  const file = withSnapshot(folder, verifyFile);
  file.catch(() => {});
  try {
    const verdict = await withSnapshot(folder, snapshot => verifyContents(snapshot, head));
    await file;
    return verdict;
  } catch (error) {
    await file.catch(() => {});
    if (!(error instanceof Damage)) throw error;
    return {ok: false, damaged: error.place, sequence: error.sequence, message: error.message};
  }
}
