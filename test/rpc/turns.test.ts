import test from 'ava';
import type {MethodKind} from '../../src/contract/method.js';
import {type Turn, Turns} from '../../src/rpc/turns.js';

function given(kinds: MethodKind[], stalled = (): Promise<void> | undefined => undefined) {
  const turns = new Turns(stalled);
  const started: Turn[] = [];
  const add = (kind: MethodKind) => void turns.run(kind, async turn => started.push(turn));
  kinds.forEach(add);
  return {started, add};
}

test('commands start together, and a read overlaps neither earlier nor later ones', t => {
  const {started} = given(['command', 'command', 'read', 'read', 'command']);
  const counts = [started.length];
  for (const place of [1, 0, 2, 3]) {
    started[place]!.end();
    counts.push(started.length);
  }
  t.deepEqual(counts, [2, 2, 4, 4, 5]);
});

test('a wait starts after earlier commands, and holds nothing back', t => {
  const {started} = given(['command', 'wait', 'command']);
  t.is(started.length, 1);
  started[0]!.end();
  t.is(started.length, 3);
});

test('a command that holds keeps later ones back until it lets go of every hold, or ends', t => {
  const {started, add} = given(['command']);
  const [releaseOuter, release] = [started[0]!.hold(), started[0]!.hold()];
  add('command');
  releaseOuter();
  t.is(started.length, 1);
  release();
  started[1]!.hold();
  add('command');
  started[0]!.end();
  t.is(started.length, 2);
  started[1]!.end();
  t.is(started.length, 3);
});

test('nothing starts while the client leaves its replies unread', async t => {
  let stall: Promise<void> | undefined = Promise.resolve();
  const {started} = given(['read', 'read'], () => stall);
  t.is(started.length, 0);
  stall = undefined;
  await Promise.resolve();
  t.is(started.length, 2);
});
