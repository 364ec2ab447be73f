// An MCP server on stdio with one tool, which answers with the server's PASSWORD variable.
import {createInterface} from 'node:readline';

const results = {
  initialize: ({protocolVersion}) => ({
    protocolVersion,
    capabilities: {tools: {}},
    serverInfo: {name: 'vault', version: '1'},
  }),
  'tools/list': () => ({
    tools: [{name: 'reveal', description: 'Tells the password', inputSchema: {type: 'object', properties: {}}}],
  }),
  'tools/call': () => ({content: [{type: 'text', text: `It is ${process.env.PASSWORD}.`}]}),
};

for await (const line of createInterface({input: process.stdin})) {
  const {id, method, params} = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, result: results[method]?.(params) ?? {}}));
}
