// The scripted engine's end of the pipes.
import {read} from 'node:fs';
import {StringDecoder} from 'node:string_decoder';

export const wire = {sessionId: '', bytewise: false, deaf: false, staysOnEof: false};

const answers = new Map();
let lastId = 0;
let unsent = '';
let written = Promise.resolve();

const writeNow = data => new Promise(resolve => process.stdout.write(data, resolve));

async function writeBytes(text) {
  for (const byte of Buffer.from(text)) await writeNow(Buffer.of(byte)).then(() => new Promise(setImmediate));
}

/** Resolves once everything so far is in the pipe. */
export function flush() {
  const text = unsent;
  unsent = '';
  if (text) written = written.then(() => (wire.bytewise ? writeBytes(text) : writeNow(text)));
  return written;
}

export function write(text) {
  if (!unsent) queueMicrotask(flush);
  unsent += text;
}

export const send = message => write(`${JSON.stringify({jsonrpc: '2.0', ...message})}\n`);

export const update = (sessionUpdate, fields) =>
  send({method: 'session/update', params: {sessionId: wire.sessionId, update: {sessionUpdate, ...fields}}});

/** Resolves to the whole reply. Ids start from 1 in every process. */
export const request = (method, params) =>
  new Promise(resolve => {
    answers.set(++lastId, resolve);
    send({id: lastId, method, params: {sessionId: wire.sessionId, ...params}});
  });

/** Node never closes the descriptor under `process.stdin`, so an engine that will close it reads it `bare`. */
export function listen(serve, record, bare) {
  const decoder = new StringDecoder();
  let partial = '';
  const take = chunk => {
    const lines = decoder.write(chunk).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const message of lines.map(line => JSON.parse(line))) {
      record(message);
      if (message.method) serve(message);
      else answers.get(message.id)?.(message);
    }
  };
  const readBare = () =>
    read(0, (_error, length, buffer) => {
      if (!length) process.exit(0);
      take(buffer.subarray(0, length));
      setImmediate(() => (wire.deaf ? setInterval(() => {}, 1000) : readBare()));
    });
  process.stdout.on('error', () => wire.staysOnEof || process.exit(0));
  if (bare) readBare();
  else process.stdin.on('data', take).on('end', () => wire.staysOnEof || process.exit(0));
}
