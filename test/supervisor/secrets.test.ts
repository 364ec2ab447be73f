import {execFileSync} from 'node:child_process';
import test from 'ava';
import fc from 'fast-check';
import {Masker} from '../../src/supervisor/secrets.js';
import {bin} from '../support/daemon.js';
import {script} from '../support/fake.js';
import {scratchRepository} from '../support/git.js';
import {begin, type Rig, rowsOf} from '../support/sessions.js';

const secret = 'sk-dummy-0123456789abcdef';
/** Enough of it that a leak of either half is found. */
const parts = [secret.slice(0, 12), secret.slice(-12)];
const mcpServers = [{name: 'docs', command: 'docs-server', args: [], env: [{name: 'DOCS_AUTH', value: secret}]}];

function leaks(rig: Rig, ...shown: unknown[]) {
  const exported = execFileSync(process.execPath, [bin, 'export'], {env: rig.box.env, encoding: 'utf8'});
  const texts = [exported, JSON.stringify(shown)];
  return parts.flatMap(part => [...rig.filesWith(part), ...texts.filter(text => text.includes(part))]);
}

test('a key that an engine echoes is in no file of the store, no log and no export', async t => {
  const cwd = scratchRepository({'a.txt': ''});
  const {rig, session, daemon} = await begin(t, {cwd, env: {ACME_API_KEY: secret}, settings: {approvals: 'allow'}});
  const key = '{{ACME_API_KEY}}';

  await session.run(
    {think: key},
    {say: `it is ${key}.`, split: 16},
    {tool: 'env', output: `KEY=${key}`},
    {tool: 'env', error: key},
    {write: 'a.txt', text: key, ask: true},
    {run: 'printenv ACME_API_KEY'},
    {fail: `bad key ${key}`},
  );
  const {error} = await session.run({stderr: `dying with ${key}`}, {crash: 1});

  t.regex(error.message, /dying with \[masked\]/);
  t.is((await session.texts('assistant'))[0], 'it is [masked].');
  t.is((await rowsOf(daemon, 'evidence', {kind: 'diff'})).length, 1);
  t.deepEqual(leaks(rig, daemon.messages, daemon.stderr), []);
});

test('a key is masked even where the tail of stderr or a diagnostic would cut it in two', async t => {
  const {rig, session, daemon} = await begin(t, {env: {ACME_API_KEY: secret}});

  for (const padding of ['', 'xxxxxxxx', 'x'.repeat(16)]) {
    await session.run({repeat: 3000, steps: [{stderr: '{{ACME_API_KEY}}'}]}, {stderr: padding}, {crash: 1});
  }

  t.deepEqual(leaks(rig, daemon.messages, daemon.stderr), []);
});

test('however a text is split into deltas, no secret gets through and all else does', t => {
  const masker = new Masker({
    A_TOKEN: 'abababab-1',
    B_PASSWORD: 'abababab-1-longer',
    SHORT_KEY: 'ab',
    PLAIN: 'bbbbbbbb',
  });
  const words = fc.array(fc.constantFrom('abababab-1', '-longer', 'ab', 'a', ' ', '🙂', 'bbbbbbbb'), {maxLength: 12});
  const cuts = fc.array(fc.integer({min: 1, max: 12}), {minLength: 1});
  const withoutMasks = (text: string) => text.replace(/(ab?)*\[masked\](-longer)*/g, '*');

  fc.assert(
    fc.property(words, cuts, (chosen, sizes) => {
      const [whole, stream] = [chosen.join(''), masker.stream()];
      let shown = '';
      for (let at = 0, index = 0; at < whole.length; index++) {
        const from = at;
        at += sizes[index % sizes.length]!;
        shown += stream(whole.slice(from, at), false);
      }
      shown += stream('', true);
      return withoutMasks(shown) === withoutMasks(masker.text(whole));
    }),
    {seed: 1, numRuns: 2000},
  );
  t.is(masker.text('ab bbbbbbbb abababab-1-longer'), 'ab bbbbbbbb [masked]');
});

test("an MCP server's secrets reach the engine but not the store, so a restart needs them again", async t => {
  const {rig, session: first} = await begin(t, {settings: {mcpServers}});
  await first.run({echo: 'settings'});
  t.deepEqual(rig.heard('session/new')[0].params.mcpServers, mcpServers);

  const session = await rig.restart(first);

  const {code, message} = await session.refusal('prompt', {text: 'hello'});
  t.is(code, 'invalid_request');
  t.regex(message, /docs.*mcpServers/);
  await session.call('prompt', {text: 'hello', mcpServers});
  await session.ended();
  t.is((await session.run('and again')).status, 'completed');
  t.deepEqual(rig.heard('session/new')[1].params.mcpServers, mcpServers);
  t.deepEqual(leaks(rig, first.daemon.messages, session.daemon.messages), []);
});

test("a profile's MCP server needs nothing given again, and is listed without its secrets", async t => {
  const config = {profiles: {fake: {engine: 'fake', mcpServers}}};
  const {rig, session: first} = await begin(t, {config, env: {PATH: ''}});
  const session = await rig.restart(first);

  await session.run({echo: 'settings'});

  t.deepEqual(rig.heard('session/new')[0].params.mcpServers, mcpServers);
  t.deepEqual(leaks(rig, await session.daemon.call('engine/list')), []);
});

test('no value of the environment is stored', async t => {
  const {rig, session} = await begin(t, {env: {ORDINARY: secret}, entry: {env: {ALSO: secret}}});

  await session.run('hello');

  t.deepEqual(leaks(rig), []);
});

test("a key in a pending approval, a plan or the shell engine's output is masked too", async t => {
  const {rig, session, daemon} = await begin(t, {env: {ACME_API_KEY: secret}});
  const shell = await rig.session({profileId: 'shell', approvals: 'allow'});
  // Spelled so that the prompt, which is stored as it is, does not hold the key.
  const spelled = [...secret].map(letter => `\\u00${letter.charCodeAt(0).toString(16)}`).join('');
  const steps = [{plan: [{content: 'KEY', status: 'pending'}]}, {run: 'true KEY', id: 'KEY', ask: true}];
  const {runId} = await session.call('prompt', {text: script(...steps).replaceAll('KEY', spelled)});

  const {approvalId, resources} = await session.asked(runId);
  await session.answer(approvalId, 'allow_session');

  t.deepEqual(resources, ['process:true [masked]']);
  t.like(await session.call('wait'), {plan: [{content: '[masked]'}]});
  t.is((await shell.run('printenv ACME_API_KEY')).text, '[masked]\n');
  t.deepEqual(leaks(rig, daemon.messages), []);
});
