import {readFileSync} from 'node:fs';
import test from 'ava';
import {withReference} from '../../scripts/reference/page.js';
import {methods, notifications} from '../../src/contract/methods.js';
import {openRpc} from '../../src/contract/openrpc.js';

const page = readFileSync('protocol.md', 'utf8');
const json = JSON.stringify(openRpc());
const document = JSON.parse(json);

test('the reference in protocol.md is what the method table gives', t => {
  t.is(page, withReference(page), 'Run `npm run docs`.');
});

test('every method and notification is in the reference and in the OpenRPC document', t => {
  const named = [...document.methods, ...document['x-notifications']].map(({name}) => name);

  t.deepEqual(named, [...Object.keys(methods), ...Object.keys(notifications)]);
  t.deepEqual(
    named.filter(name => !page.includes(`#### \`${name}\``) && !page.includes(`| \`${name}\` |`)),
    [],
  );
});

test('every reference in the OpenRPC document resolves, and every component is used', t => {
  const used = new Set(Array.from(json.matchAll(/"#\/components\/schemas\/(\w+)"/g), ([, name]) => name));

  t.deepEqual([...used].sort(), Object.keys(document.components.schemas));
});

test("a method's params are listed by name, with whether each is required", t => {
  const {params} = document.methods.find(({name}: any) => name === 'agent/steer');

  t.deepEqual(params, [
    {name: 'text', required: true, schema: {$ref: '#/components/schemas/CommandText'}},
    {name: 'commandId', required: false, schema: {$ref: '#/components/schemas/Id'}},
    {name: 'sessionId', required: false, schema: {$ref: '#/components/schemas/Id'}},
  ]);
});
