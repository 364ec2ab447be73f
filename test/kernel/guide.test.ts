import {readFileSync} from 'node:fs';
import test from 'ava';
import {startDaemon} from '../support/daemon.js';

const guide = readFileSync(new URL('../../docs/kernel.md', import.meta.url), 'utf8');

const blocks = (language: string) =>
  guide
    .split(`\`\`\`${language}\n`)
    .slice(1)
    .map(rest => rest.split('```')[0]);
const timeless = (json: string) => JSON.parse(json.replace(/\d{4}-[\d-]+T[\d:.]+Z/g, 'time'));

test('every request in the guide succeeds, with the result that it shows', async t => {
  const daemon = startDaemon(t, {flags: ['--sequential']});

  daemon.child.stdin.write(blocks('jsonl').join(''));

  t.like(await daemon.end(), {code: 0});
  t.deepEqual(
    daemon.messages.filter(message => message.error),
    [],
  );
  const {result} = await daemon.message(message => message.id === 5);
  t.deepEqual(timeless(JSON.stringify(result)), timeless(blocks('json')[0]));
});
