import {join} from 'node:path';
import test from 'ava';
import {loadConfig} from '../../src/serve/config.js';
import {sandbox} from '../support/daemon.js';

test('comments, trailing commas, CRLF and a BOM read like clean JSON', t => {
  const config = '\uFEFF// mine\r\n{"profiles": {"a": {"engine": "shell", /* é */ "instructions": "é // x",},},}\r\n';
  t.deepEqual(loadConfig(sandbox(t, {config})), {profiles: {a: {engine: 'shell', instructions: 'é // x'}}});
});

test('a file with nothing but comments is an empty config', t => {
  t.deepEqual(loadConfig(sandbox(t, {config: '// later\n'})), {});
});

test('a file that was asked for must exist', t => {
  t.throws(() => loadConfig({config: join(sandbox(t).root, 'absent.json')}), {message: /absent\.json.*no such file/});
});

const refusals: [string, object | string, RegExp][] = [
  ['a mistyped key', {profiles: {a: {engine: 'shell', aprovals: 'deny'}}}, /profiles\.a\.aprovals/],
  ['a wrong value', {profiles: {a: {engine: 'shell', approvals: 'yes'}}}, /profiles\.a\.approvals must be/],
  ['an unknown engine', {profiles: {a: {engine: 'claud'}}}, /profiles\.a\.engine is "claud".*claude/],
  ['an unknown default profile', {defaultProfile: 'constructor'}, /defaultProfile is "constructor"/],
  ['an engine with no command', {engines: {mine: {protocol: 'acp'}}}, /engines\.mine.*command/],
  ['a profile that no request could name', {profiles: {Review: {engine: 'shell'}}}, /"Review"/],
  ['a list of profiles', {profiles: [{engine: 'shell'}]}, /profiles must be an object/],
  ['a repeated key', '{"profiles": {},\n "profiles": {}}', /line 2, column 2: the key "profiles" is repeated/],
  ['a missing comma', '{\n  "engines": {}\n  "profiles": {}\n}', /line 3, column 3: comma expected/],
  ['an array', '[]', /a JSON object/],
];

for (const [what, config, message] of refusals) {
  test(`${what} is refused, with the file and the cause`, t => {
    const box = sandbox(t, {config});
    t.true(t.throws(() => loadConfig(box), {message}).message.includes(box.config));
  });
}
