import {execFileSync} from 'node:child_process';
import test from 'ava';
import {writeFiles} from '../support/scratch.js';
import {begin, Rig, userMessage} from '../support/sessions.js';

const png = Buffer.from('89504e470d0a1a0a0000', 'hex');
const data = png.toString('base64');

test("files and inline data reach the engine, with paths relative to the session's directory", async t => {
  const rig = new Rig(t, {fake: {images: true}});
  writeFiles(rig.path('sub'), {'shot.PNG': png, 'a b.ts': '\ufeffconst é = 1;\r\n'});
  const session = await rig.session({cwd: 'sub'});
  const inline = {name: 'log', mimeType: 'text/plain', data: Buffer.from('inline text').toString('base64')};

  await session.call('prompt', {text: 'look', attachments: [{path: 'shot.PNG'}, {path: 'a b.ts'}, inline]});

  t.is((await session.ended()).status, 'completed');
  const [text, image, source, log] = rig.heard('session/prompt')[0].params.prompt;
  t.deepEqual(text, {type: 'text', text: 'look'});
  t.deepEqual(image, {type: 'image', mimeType: 'image/png', data});
  t.regex(source.text, /"a b\.ts">\nconst é = 1;\r\n/);
  t.regex(log.text, /inline text/);
  const [stored] = await session.messages();
  t.deepEqual(stored.content[1], {type: 'image', mimeType: 'image/png', source: {type: 'inline_base64', data}});
});

test('a follow-up keeps the attachment as it was when it was sent, and needs no text', async t => {
  const {rig, session} = await begin(t);
  await session.hold();
  writeFiles(rig.box.cwd, {'notes.txt': 'as sent'});
  await session.call('follow_up', {attachments: [{path: 'notes.txt'}]});
  writeFiles(rig.box.cwd, {'notes.txt': 'changed'});

  session.release();
  await session.ended();

  t.regex(rig.prompts[1]!, /as sent/);
});

test('an image of the largest size is stored, sent and read back', async t => {
  const {rig, session} = await begin(t, {fake: {images: true}});
  writeFiles(rig.box.cwd, {'big.png': Buffer.alloc(4.5 * 2 ** 20, 7)});

  await session.call('prompt', {attachments: [{path: 'big.png'}]});

  t.is((await session.ended()).status, 'completed');
  t.is((await session.messages())[0].content[0].source.data.length, 6 * 2 ** 20);
});

test('an attachment that cannot be sent is refused by name, and no run starts', async t => {
  const {rig, session} = await begin(t, {fake: {images: true}});
  writeFiles(rig.box.cwd, {
    'folder/file': '',
    'program.bin': Buffer.from([0xff, 0, 1]),
    'empty.png': '',
    'big.png': Buffer.alloc(4.5 * 2 ** 20 + 1),
    'big.txt': Buffer.alloc(16 * 2 ** 20 + 1, 'x'),
  });
  execFileSync('mkfifo', [rig.path('pipe')]);

  for (const path of ['missing', 'folder', 'pipe', 'program.bin', 'empty.png', 'big.png', 'big.txt']) {
    const {code, message} = await session.refusal('prompt', {text: 'look', attachments: [{path}]});
    t.is(code, 'invalid_request');
    t.true(message.startsWith(`attachment ${path} `), message);
  }
  const byReference = {type: 'image', mimeType: 'image/png', source: {type: 'reference', reference: 'somewhere'}};
  t.is(await session.refused('prompt', {message: {...userMessage('x'), content: [byReference]}}), 'invalid_request');
  t.deepEqual(await session.messages(), []);
});

test('an engine that takes no images fails the run, and the session goes on', async t => {
  const {rig, session} = await begin(t);

  await session.call('prompt', {text: 'look', attachments: [{name: 'shot', mimeType: 'image/png', data}]});

  const {status, error} = await session.ended();
  t.is(status, 'failed');
  t.regex(error.message, /no images/);
  t.deepEqual(rig.prompts, []);
  t.is((await session.run('again')).status, 'completed');
});
