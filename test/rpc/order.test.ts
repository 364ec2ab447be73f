import test from 'ava';
import {startDaemon} from '../support/daemon.js';
import {lines, outcome, piped, request} from '../support/piped.js';

const create = (id: number) => request(id, 'kernel/create_task', {task_id: `t${id}`});

test('each read sees exactly the commands sent before it', async t => {
  const rounds = Array.from({length: 50}, (_, round) => round);
  const list = (round: number) => request(`list ${round}`, 'kernel/list_projection', {projection: 'task'});
  const {replies} = await piped(t, lines(...rounds.flatMap(round => [create(round), list(round)])));
  const counts = rounds.map(round => replies.find(({id}) => id === `list ${round}`).result.records.length - 1);
  t.deepEqual(counts, rounds);
});

test('a flood of commands is never refused, and takes effect in the order sent', async t => {
  const ids = Array.from({length: 5000}, (_, id) => id);
  const {replies} = await piped(t, lines(...ids.map(create)));
  const sequence = (reply: any) => Number(reply.result.events[0].global_sequence);
  t.deepEqual(
    replies.sort((a, b) => sequence(a) - sequence(b)).map(outcome),
    ids.map(id => `${id}: ok`),
  );
});

test('initialize sets the actor and project of the commands after it', async t => {
  const daemon = startDaemon(t);
  const [before, , after] = await Promise.all([
    daemon.call('kernel/create_task', {task_id: 'a'}),
    daemon.call('initialize', {actor: {kind: 'harness', id: 'h'}, project_id: 'p'}),
    daemon.call('kernel/create_task', {task_id: 'b'}),
  ]);
  t.like(before.events[0], {actor: {kind: 'operator'}, project_id: 'default'});
  t.like(after.events[0], {actor: {kind: 'harness', id: 'h'}, project_id: 'p'});
});

test("a subscription's reply precedes its events, in a batch too, and they all arrive before the exit", async t => {
  const {stdout} = await piped(t, lines(`[${request(0, 'kernel/subscribe_events')},${create(1)}]`, create(2)));
  const messages = stdout
    .trim()
    .split('\n')
    .map(line => JSON.parse(line));
  t.true(messages.findIndex(Array.isArray) < messages.findIndex(({method}) => method));
  const events = messages.flatMap(message => message.params?.events ?? []);
  t.deepEqual(events.map(event => event.aggregate_id).slice(-2), ['t1', 't2']);
});
