// `node puppet-engine.js PROTOCOL` gets through the handshake of any of the four protocols. It answers a prompt by
// printing the prompt's text as it is, and then ends the turn properly.
import {createInterface} from 'node:readline';

const print = line => process.stdout.write(`${typeof line === 'string' ? line : JSON.stringify(line)}\n`);

function codexResult(method) {
  const hook = process.argv.join(' ').match(/command=("(?:[^"\\]|\\.)*")/)[1];
  return method === 'hooks/list' ? {data: [{hooks: [{command: JSON.parse(hook)}]}]} : {thread: {id: 'thread'}};
}

const piModel = {provider: 'acme', id: 'large', contextWindow: 1000};
const piData = {commands: [{name: 'roundhouse-configure'}], models: [piModel], model: piModel, sessionFile: 'file'};

/** Each gives the lines that answer a message. */
const protocols = {
  acp({id, method, params}) {
    if (!method || id === undefined) return [];
    const reply = {id, result: {sessionId: 'session', stopReason: 'end_turn'}};
    return method === 'session/prompt' ? [params.prompt[0].text, reply] : [reply];
  },
  codex({id, method, params}) {
    if (!method || id === undefined) return [];
    const reply = {id, result: codexResult(method)};
    const turn = method => ({method, params: {threadId: 'thread', turn: {id: 'turn', status: 'completed'}}});
    return method === 'turn/start'
      ? [reply, turn('turn/started'), params.input[0].text, turn('turn/completed')]
      : [reply];
  },
  claude({type, request_id, uuid, message}) {
    if (type === 'user') return [message.content[0].text, {type: 'result', user_message_uuids: [uuid]}];
    return type === 'control_request' ? [{type: 'control_response', response: {subtype: 'success', request_id}}] : [];
  },
  pi({id, type, message}) {
    if (type === 'extension_ui_response') return [];
    const reply = data => ({id, type: 'response', success: true, data});
    if (type !== 'prompt' || message.startsWith('/roundhouse')) return [reply({...piData, disposition: 'handled'})];
    return [reply({disposition: 'started'}), message, {type: 'agent_settled'}];
  },
};

for await (const line of createInterface(process.stdin)) protocols[process.argv[2]](JSON.parse(line)).forEach(print);
