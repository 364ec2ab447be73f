import test from 'ava';
import {certify} from './certifier.js';
import {startKernel, toRunning} from './kernel.js';

test("export --format gwk passes the certifier's rules, which the raw log and a doctored export do not", async t => {
  const kernel = startKernel(t);
  await kernel.attempt('run', [...toRunning, 'blocked', 'running']);
  await kernel.move('task', 'run', ['working', 'completed']);
  await kernel.apply('send_message', {message_id: 'note', payload: {to: 'you'}});
  await kernel.apply('transition_message', {
    message_id: 'note',
    to: 'dead_letter',
    expected_version: 1,
    dead_letter_reason: 'gone',
  });
  await kernel.grantStop();
  await kernel.apply('issue_command', {command_id: 'halt', kind: 'stop', targets: ['run']});
  await kernel.move('command', 'halt', ['targeted', 'signaled']);
  await kernel.move('attempt', 'run', ['canceling', 'canceled']);
  await kernel.apply('record_command_outcome', {command_id: 'halt', expected_version: 3, outcome: 'clean'});
  await kernel.apply('register_dispatch_node', {dispatch_node_id: 'node', kind: 'root'});
  await kernel.apply('transition_dispatch_node', {dispatch_node_id: 'node', to: 'done', expected_version: 1});
  const log = await kernel.eventsAfter();

  const stream: any[] = JSON.parse((await kernel.cli('export', '--format', 'gwk')).stdout);

  const find = (id: string, events = stream) => events.find(event => event.event_id === id);
  t.deepEqual(certify(stream), []);
  t.is(stream.length, log.length);
  t.deepEqual(find('message:note:1'), {...find('message:note:1', log), event_type: 'message_created'});
  t.deepEqual(find('message:note:2').payload, {from: 'accepted', to: 'dead_letter'});
  t.deepEqual(find('command:halt:4').payload, {from: 'signaled', to: 'verification_complete', outcome: 'clean'});
  t.deepEqual(find('dispatch_node:node:2'), find('dispatch_node:node:2', log));
  t.deepEqual(certify(log), ['creation_missing at message:note:1', 'creation_missing at command:halt:1']);

  find('attempt:run:5').payload.receipt_id = undefined;
  find('attempt:run:8').payload.to = 'failed';
  t.deepEqual(certify(stream), [
    'flip_missing_receipt at attempt:run:5',
    'illegal_transition at attempt:run:8',
    'outcome_disagrees_with_targets at command:halt:4',
  ]);
});
