// The embedded engine: an ACP agent with no model, on stdin and stdout.
import {messageOf} from '../../contract/errors.js';
import {FrameSplitter, toFrame} from '../../wire/frames.js';
import {type Fields, fields, parseObject, text} from '../read.js';
import {CommandFailure, ShellAgent} from './agent.js';

const frameLimit = 64 * 2 ** 20;
const methodNotFound = -32601;
const internalError = -32603;

const answers = new Map<unknown, (result: Fields) => void>();
let lastId = 0;
/** It keeps nothing between commands, so any session can be resumed. */
let session = {sessionId: '', cwd: '.'};

function send(message: object): void {
  process.stdout.write(toFrame(JSON.stringify({jsonrpc: '2.0', ...message})));
}

const agent = new ShellAgent({
  update: update => send({method: 'session/update', params: {sessionId: session.sessionId, update}}),
  askPermission: params =>
    new Promise(resolve => {
      answers.set(++lastId, resolve);
      send({id: lastId, method: 'session/request_permission', params: {sessionId: session.sessionId, ...params}});
    }),
});

function open({sessionId, cwd}: Fields): object {
  session = {sessionId: text(sessionId) ?? `shell-${process.pid}-${Date.now()}`, cwd: text(cwd) ?? '.'};
  return {sessionId: session.sessionId};
}

const methods = new Map<unknown, (params: Fields) => object | Promise<object>>([
  ['initialize', () => ({protocolVersion: 1, agentCapabilities: {sessionCapabilities: {resume: {}}}})],
  ['session/new', open],
  ['session/resume', open],
  ['session/prompt', ({prompt}) => agent.prompt(prompt, session.cwd)],
]);

async function serve({id, method, params}: Fields): Promise<void> {
  const handler = methods.get(method);
  try {
    if (handler) send({id, result: await handler(fields(params))});
    else send({id, error: {code: methodNotFound, message: `The shell engine does not offer ${text(method)}.`}});
  } catch (error) {
    const data = error instanceof CommandFailure ? {exitCode: error.exitCode} : undefined;
    send({id, error: {code: internalError, message: messageOf(error), data}});
  }
}

function receive(message: Fields): void {
  const {id, method, result} = message;
  if (method === 'session/cancel') void agent.cancel();
  else if (method === undefined) {
    answers.get(id)?.(fields(result));
    answers.delete(id);
  } else if (id !== undefined) void serve(message);
}

async function exit(): Promise<void> {
  await agent.cancel();
  process.exit(0);
}

const splitter = new FrameSplitter(
  frameLimit,
  {frame: line => receive(parseObject(line) ?? {}), fault: kind => console.error(`Unreadable message: ${kind}`)},
  'lines',
);
process.stdin.on('data', (chunk: Buffer) => splitter.push(chunk)).on('end', exit);
process.stdout.on('error', exit);
// Commands share our process group, and `kill 0` is a common way for one to clean up. The end of input stops us.
process.on('SIGTERM', () => {});
