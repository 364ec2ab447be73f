import test from 'ava';
import {execa} from 'execa';
import {Family} from '../../src/process/family.js';
import {formatRoster} from '../../src/process/roster.js';
import {fromPs, type ProcessInfo, readProcessTable} from '../../src/process/table.js';
import {isAlive} from '../support/processes.js';

const info = (pid: number, parent: number, session: number, started = 'early') => ({pid, parent, session, started});
const tableOf = (...all: ProcessInfo[]) => ({
  pids: all.map(({pid}) => pid),
  get: (pid: number) => all.find(one => one.pid === pid),
});

test('a family takes in orphans of its session and children with lower pids, and no one else', t => {
  const family = new Family([info(50, 9, 50)]);
  family.update(tableOf(info(7, 8, 7), info(8, 60, 8), info(9, 1, 9), info(60, 1, 50), info(61, 9, 61)));
  t.deepEqual(
    family.members.map(({pid}) => pid),
    [60, 8, 7],
  );
});

test('a child forked between the listing and the death of its parent is still found', t => {
  const family = new Family([info(50, 9, 50)]);
  family.update({pids: [50], get: () => undefined});
  family.update(tableOf(info(51, 1, 50)));
  t.deepEqual(family.members, [info(51, 1, 50)]);
});

test('a pid given out again brings neither its new holder nor that session into the family', t => {
  const family = new Family([info(50, 9, 50)]);
  family.update(tableOf(info(50, 1, 50, 'late'), info(51, 50, 50, 'late')));
  t.deepEqual(family.members, []);
});

test('the reaper spares a process that holds a recorded pid but started at another time', async t => {
  const bystander = execa('sleep', ['60'], {detached: true, reject: false});
  t.teardown(() => bystander.kill());
  const recorded = {...readProcessTable().get(bystander.pid!)!, started: '1'};
  await execa(process.execPath, ['dist/reaper.js', formatRoster({processes: [recorded], folders: []})]);
  t.true(isAlive(bystander.pid!));
});

test('ps gives a process its parent and a start time that stays the same', t => {
  const own = fromPs().get(process.pid);
  t.is(own?.parent, process.ppid);
  t.regex(own!.started, /^[\w:-]+$/);
  t.deepEqual(fromPs().get(process.pid), own);
});
