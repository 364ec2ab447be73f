import {once} from 'node:events';
import {openSync} from 'node:fs';
import {createInterface} from 'node:readline';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {ReadStream} from 'node:tty';
import type {DecisionType, PendingApproval} from '../client/index.js';
import {coloursFor, note} from './output.js';
import {describeApproval} from './preview.js';

const answers = new Map<string, DecisionType>([
  ['y', 'allow_once'],
  ['yes', 'allow_once'],
  ['a', 'allow_session'],
  ['always', 'allow_session'],
  ['n', 'deny'],
  ['no', 'deny'],
  ['', 'deny'],
]);

/** Asks on the terminal, also when stdin was a pipe. Undefined if the signal comes first. */
export async function ask(
  heading: string,
  approval: PendingApproval,
  signal: AbortSignal,
): Promise<DecisionType | undefined> {
  const colours = coloursFor(process.stderr);
  const input = process.stdin.isTTY ? process.stdin : new ReadStream(openSync('/dev/tty', 'r'));
  const reader = createInterface({input, terminal: false, signal});
  const closed = once(reader, 'close').then(
    () => undefined,
    () => undefined,
  );
  try {
    // Two turns of the loop read and drop what was typed ahead, which would answer a question nobody has seen.
    await nextTurn();
    await nextTurn();
    note(`${colours.yellow(heading)}\n${describeApproval(colours, approval)}`);
    for (;;) {
      process.stderr.write(colours.yellow('Allow? [y]es, [a]lways in this session, [N]o: '));
      const line = input.readableEnded ? undefined : await Promise.race([once(reader, 'line'), closed]);
      if (!line) note('');
      if (signal.aborted) return undefined;
      const [typed = ''] = line ?? [];
      const decision = answers.get(typed.trim().toLowerCase());
      if (decision) return decision;
    }
  } finally {
    reader.close();
    if (input !== process.stdin) input.destroy();
  }
}
