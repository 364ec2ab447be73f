// Installs the package outside the checkout, as a user would, and uses it from a shell, TypeScript and CommonJS.
// It installs `npm pack`'s tarball, or with `--git` the last commit.
import assert from 'node:assert/strict';
import {mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {pathToFileURL} from 'node:url';
import {execa} from 'execa';

const {devDependencies} = JSON.parse(readFileSync('package.json', 'utf8'));
const root = mkdtempSync(join(tmpdir(), 'roundhouse-package-'));
const work = join(root, 'work');

const consumer = `import {RoundhouseError, start} from 'roundhouse';

const client = start();
const {sessionId} = await client.call('agent/create_session', {profileId: 'shell', approvals: 'allow'});
for await (const {type, payload} of client.run({sessionId, text: 'echo typed'})) {
  if (type === 'message_delta') process.stdout.write(payload.delta.text);
}
// @ts-expect-error: a steer needs text
await client.call('agent/steer', {sessionId}).catch((error: RoundhouseError) => console.log(error.code));
await client.close();
`;

const files = {
  'package.json': JSON.stringify({private: true, type: 'module', allowScripts: {sqlite3: true, roundhouse: true}}),
  'tsconfig.json': JSON.stringify({
    compilerOptions: {module: 'nodenext', strict: true, types: ['node']},
    files: ['main.ts'],
  }),
  'config.json': '{}',
  'main.ts': consumer,
  'main.cjs':
    "const client = require('roundhouse').start();\nclient.call('initialize').then(({name}) => console.log(name)).finally(() => client.close());",
};

async function source() {
  if (process.argv.includes('--git')) return `git+${pathToFileURL(process.cwd())}`;
  const {stdout} = await execa`npm pack --silent --pack-destination ${root}`;
  return join(root, stdout.split('\n').at(-1));
}

try {
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
  mkdirSync(work);
  const tools = ['typescript', '@types/node'].map(name => `${name}@${devDependencies[name]}`);
  await execa({cwd: root, stdio: 'inherit'})`npm install --no-audit --no-fund ${await source()} ${tools}`;

  const env = {ROUNDHOUSE_STORE: join(root, 'store'), ROUNDHOUSE_CONFIG: join(root, 'config.json')};
  const run = execa({cwd: work, env, preferLocal: true, localDir: root, stdin: 'ignore'});
  await run`git init`;
  const job = await run`roundhouse run -p shell --approvals allow --json ${'echo hello > greeting.txt'}`;
  assert.equal(readFileSync(join(work, 'greeting.txt'), 'utf8'), 'hello\n');
  assert.match(JSON.parse(job.stdout).attempts[0].diffRef, /^sha256:/);

  await run`tsc -p ${root}`;
  assert.match((await run`node ../main.js`).stdout, /^typed\s*invalid_command$/);
  assert.equal((await run`node ../main.cjs`).stdout, 'roundhouse');
  await run`roundhouse verify`;
  console.log(`The installed package works on Node ${process.version}.`);
} finally {
  rmSync(root, {recursive: true, force: true});
}
