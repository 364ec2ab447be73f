// The echo server with a durable store behind it: each request is appended, one at a time, before its reply.
import {promisify} from 'node:util';
import sqlite3 from 'sqlite3';
import {createMessageConnection} from 'vscode-jsonrpc/node';

const durable = ['PRAGMA journal_mode = WAL', 'PRAGMA synchronous = FULL'];

const stores = {
  /** A transaction for each command, which writes its event and its row. */
  async sqlite3(file) {
    const database = new sqlite3.Database(file);
    const tables = `CREATE TABLE events (seq INTEGER PRIMARY KEY, key TEXT UNIQUE, body TEXT);
      CREATE TABLE rows (id TEXT PRIMARY KEY, body TEXT)`;
    await promisify(database.exec.bind(database))([...durable, tables].join(';'));
    const [begin, addEvent, putRow, commit] = [
      'BEGIN IMMEDIATE',
      'INSERT INTO events (key, body) VALUES (?, ?)',
      'INSERT OR REPLACE INTO rows VALUES (?, ?)',
      'COMMIT',
    ]
      .map(text => database.prepare(text))
      .map(statement => promisify(statement.run.bind(statement)));
    return async (id, _type, params) => {
      const body = JSON.stringify(params);
      await begin();
      await addEvent(crypto.randomUUID(), body);
      await putRow(id, body);
      await commit();
    };
  },

  /** Its fastest durable set-up: one connection kept open, and no projection. */
  async emmett(fileName) {
    const {getSQLiteEventStore, sqliteConnection} = await import('@event-driven-io/emmett-sqlite');
    const connection = sqliteConnection({fileName});
    for (const pragma of durable) await connection.query(pragma);
    const store = getSQLiteEventStore({fileName, connectionOptions: {singleton: true, connection}});
    return (id, type, data) => store.appendToStream(`stream-${id}`, [{type, data}]);
  },
};

const [kind, file] = process.argv.slice(2);
const append = await stores[kind](file);
const connection = createMessageConnection(process.stdin, process.stdout);
let last = Promise.resolve();
connection.onRequest((method, params) => {
  last = last.then(() => append(Object.values(params)[0] ?? 'none', method, params)).then(() => params);
  return last;
});
connection.onClose(() => process.exit());
connection.listen();
