import test from 'ava';
import type {Channel} from '../../src/engines/channel.js';
import {toolCall as claudeCall} from '../../src/engines/claude/tools.js';
import {commandCall} from '../../src/engines/codex/tools.js';
import {toolCall as piCall} from '../../src/engines/pi/tools.js';
import {Turn} from '../../src/engines/turn.js';
import {RecordingHost} from '../support/engine-host.js';

const call = commandCall('a', {command: 'ls', cwd: '/'});

function newTurn() {
  const host = new RecordingHost();
  return {host, turn: new Turn({sample() {}} as Channel, host, async () => {})};
}

test('a path that starts with ~ or file:// is not taken for one inside the workspace', t => {
  const calls = [
    claudeCall('a', 'Write', {file_path: '~/.profile'}, '/home/me'),
    piCall({toolName: 'read', args: {path: '~/.profile'}}, '/home/me'),
    piCall({toolName: 'read', args: {path: 'file:///home/me/.profile'}}, '/home/me'),
  ];

  for (const {locations} of calls) t.deepEqual(locations, ['/home/me/.profile']);
});

test('a call that the engine asks about twice is shown, asked about and closed once', async t => {
  const {host, turn} = newTurn();

  t.true(await turn.vet(call));
  t.true(await turn.confirm(call));
  for (const _ of [1, 2]) turn.result({id: call.id, isError: false, content: []});

  t.deepEqual(host.asked, [call]);
  t.deepEqual(
    host.events.map(({type}) => type),
    ['tool_call', 'tool_result'],
  );
});

test('an approval covers no other call of the same id, be it later or at the same time', async t => {
  const {host, turn} = newTurn();
  const other = commandCall(call.id, {command: 'rm -r .', cwd: '/'});
  const read = claudeCall(call.id, 'Read', {file_path: '/etc/passwd'}, undefined);
  host.answer = asked => asked === call;

  t.true(await turn.vet(call));
  const meanwhile = [await turn.vet(other), await turn.confirm(read)];
  turn.result({id: call.id, isError: false, content: []});
  const later = await turn.confirm(other);

  t.deepEqual([...meanwhile, later], [false, false, false]);
  t.deepEqual(host.asked, [call, other, read, other]);
});

test('an approval that comes after an interrupt is a denial', async t => {
  const {host, turn} = newTurn();
  host.answer = () => {
    turn.interrupt();
    return true;
  };

  t.false(await turn.approve(call));
});
