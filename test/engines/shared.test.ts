import {chmodSync} from 'node:fs';
import {join} from 'node:path';
import test from 'ava';
import {engines} from '../../src/engines/engines.js';
import {sortFailure} from '../../src/engines/failures.js';
import {findModel, nearestEffort, toModelRef} from '../../src/engines/models.js';
import {engineSpecs} from '../../src/engines/specs.js';
import {scratch} from '../support/scratch.js';

test('an entry named like a built-in overrides only the fields it gives', t => {
  const specs = engineSpecs({codex: {env: {A: '1'}}, mine: {protocol: 'acp', command: 'agent'}});

  t.deepEqual(Object.keys(specs), ['claude', 'codex', 'gemini', 'opencode', 'pi', 'shell', 'mine']);
  t.deepEqual(specs.codex, {id: 'codex', protocol: 'codex', command: 'codex', args: [], env: {A: '1'}});
  t.is(specs.constructor, undefined);
});

test('an incomplete or misnamed entry is refused with what it lacks', t => {
  t.throws(() => engineSpecs({mine: {command: 'agent'}}), {message: /^engines\.mine .* needs a protocol/});
  t.throws(() => engineSpecs({mine: {protocol: 'acp'}}), {message: /needs a command$/});
  t.throws(() => engineSpecs({'My Engine': {protocol: 'acp', command: 'a'}}), {message: /"My Engine" must start/});
});

test('a known program is asked for its version, and an unknown one is not run', async t => {
  const command = join(scratch({tool: '#!/bin/sh\necho "tool 1.2.3 (beta)"'}), 'tool');
  chmodSync(command, 0o755);
  const {codex, mine} = engineSpecs({codex: {command}, mine: {protocol: 'acp', command}});

  t.deepEqual([await engines.version(codex, {}), await engines.version(mine, {})], ['1.2.3', undefined]);
});

test('errors are sorted by their status, else by their words', t => {
  const cases = {
    '401: nope': 'auth_required',
    'Not logged in': 'auth_required',
    'API Error: 429 {}': 'rate_limited',
    'This API key has used its quota': 'rate_limited',
    'status code 503': 'provider_unavailable',
    'connect ECONNREFUSED': 'provider_unavailable',
    '400 prompt is too long': 'context_overflow',
    'A syntax fault on line 500': 'other',
  };

  t.deepEqual(Object.fromEntries(Object.keys(cases).map(message => [message, sortFailure({message}).code])), cases);
  t.is(sortFailure({message: 'Check your API key', status: 500}).code, 'provider_unavailable');
});

test('a wait that an error names becomes retryAt', t => {
  const retryAt = (message: string, retryAtMs?: number) =>
    sortFailure({message, status: 429, retryAtMs}, 0).more.retryAt;

  t.is(retryAt('Please try again in 1m30.5s.'), '1970-01-01T00:01:30.500Z');
  t.is(retryAt('It will reset in 2 hours 5 minutes'), '1970-01-01T02:05:00.000Z');
  t.is(retryAt('Retry-After: 20'), '1970-01-01T00:00:20.000Z');
  t.is(retryAt('Later', 1e300), undefined);
  t.is(retryAt('Later'), undefined);
});

test('every model id has a reference that finds it again', t => {
  const ids = ['acme/Large', 'router/acme/Small:free', 'Opus[1m]', '4o'];
  const references = ids.map(id => toModelRef(id, 'own'));

  t.deepEqual(references[0], {providerId: 'acme', modelId: 'large'});
  t.deepEqual(
    references.map(reference => findModel(ids, reference)),
    ids,
  );
  t.is(findModel(ids, {providerId: 'other', modelId: 'large'}), undefined);
});

test("an effort becomes the engine's next level up, else its highest", t => {
  const levels = ['default', 'none', 'Low', 'high'];

  t.deepEqual(
    (['off', 'minimal', 'medium', 'max'] as const).map(effort => nearestEffort(levels, effort)),
    ['none', 'Low', 'high', 'high'],
  );
});
