// A stock vscode-jsonrpc server that returns its params.
const {createMessageConnection} = require('vscode-jsonrpc/node');

const connection = createMessageConnection(process.stdin, process.stdout);
connection.onRequest((_method, params) => params);
connection.onClose(() => process.exit());
connection.listen();
