import {isObject} from '../../contract/object.js';
import {gwkRewriter} from '../../kernel/gwk.js';
import {chainHash} from '../../store/digest.js';
import {type ScannedEvent, Snapshot} from '../../store/snapshot.js';
import {parseEvent} from '../facts.js';

export const exportFormat = {format: 'roundhouse', version: 1} as const;

const chunkLength = 2 ** 20;

type OnDamage = (sequence: number) => void;

/** `damaged`: its text does not match its hash. `unreadable`: nor is it one line of JSON any more. */
type Condition = 'sound' | 'damaged' | 'unreadable';

function isJsonLine(text: string): boolean {
  try {
    return isObject(JSON.parse(text)) && !/[\r\n]/.test(text);
  } catch {
    return false;
  }
}

function conditionReader(onDamage: OnDamage): (event: ScannedEvent) => Condition {
  let previous = '';
  return ({sequence, text, hash}) => {
    const isSound = chainHash(previous, text) === hash;
    previous = hash;
    if (isSound) return 'sound';
    onDamage(sequence);
    return isJsonLine(text) ? 'damaged' : 'unreadable';
  };
}

async function* blobLines(snapshot: Snapshot): AsyncGenerator<string> {
  for await (const item of snapshot.blobs()) {
    if ('address' in item) {
      const {address, media_type, size, state, created_at, used_at} = item;
      yield JSON.stringify({blob: {address, media_type, size, state, created_at, used_at}});
    } else yield `{"bytes":"${item.bytes.toString('base64')}"}`;
  }
  for await (const pins of snapshot.pins()) for (const pin of pins) yield JSON.stringify({pin});
}

async function* exact(snapshot: Snapshot, onDamage: OnDamage): AsyncGenerator<string[]> {
  const conditionOf = conditionReader(onDamage);
  yield [JSON.stringify(exportFormat)];
  let count = 1;
  for await (const events of snapshot.events()) {
    count += events.length;
    yield events.map(event =>
      conditionOf(event) === 'unreadable'
        ? JSON.stringify({hash: event.hash, sequence: event.sequence, unreadable: event.text})
        : `{"hash":"${event.hash}","event":${event.text}}`,
    );
  }
  let lines: string[] = [];
  let length = 0;
  for await (const line of blobLines(snapshot)) {
    count++;
    lines.push(line);
    length += line.length;
    if (length < chunkLength) continue;
    yield lines;
    lines = [];
    length = 0;
  }
  yield [...lines, JSON.stringify({end: {lines: count, head_hash: snapshot.tip.hash}})];
}

/** One JSON array, an event to a line. An event that cannot be read is left out. */
async function* gwk(snapshot: Snapshot, onDamage: OnDamage): AsyncGenerator<string[]> {
  const conditionOf = conditionReader(onDamage);
  const rewrite = gwkRewriter();
  let held: string | undefined;
  yield ['['];
  for await (const events of snapshot.events()) {
    const lines: string[] = [];
    for (const event of events) {
      if (conditionOf(event) === 'unreadable') continue;
      if (held !== undefined) lines.push(`${held},`);
      held = JSON.stringify(rewrite(parseEvent(event.text)));
    }
    if (lines.length > 0) yield lines;
  }
  yield held === undefined ? [']'] : [held, ']'];
}

export const exporters = {exact, gwk};

/** The store as of one moment, as groups of lines. Damage is reported and does not stop it, since this is the rescue. */
export async function* exportStore(
  folder: string,
  format: keyof typeof exporters,
  onDamage: OnDamage,
): AsyncGenerator<string[]> {
  const snapshot = await Snapshot.open(folder);
  try {
    yield* exporters[format](snapshot, onDamage);
  } finally {
    await snapshot.close();
  }
}
