// The least that a client can do: start the scripted engine, prompt it once, print its answer.
import {spawn} from 'node:child_process';
import {createInterface} from 'node:readline';

const [enginePath, text] = process.argv.slice(2);
const engine = spawn(process.execPath, [enginePath], {stdio: ['pipe', 'pipe', 'inherit']});
const send = (id, method, params) => engine.stdin.write(`${JSON.stringify({jsonrpc: '2.0', id, method, params})}\n`);
let answer = '';

createInterface(engine.stdout).on('line', line => {
  const {id, result, params} = JSON.parse(line);
  if (id === 1) send(2, 'session/new', {cwd: process.cwd(), mcpServers: []});
  else if (id === 2) send(3, 'session/prompt', {sessionId: result.sessionId, prompt: [{type: 'text', text}]});
  else if (id === 3) process.stdout.write(`${answer}\n`, () => engine.stdin.end());
  else answer += params.update.content?.text ?? '';
});
send(1, 'initialize', {protocolVersion: 1, clientCapabilities: {}});
