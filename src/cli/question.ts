import {once} from 'node:events';
import {openSync} from 'node:fs';
import {createInterface} from 'node:readline';
import {setImmediate as nextTurn} from 'node:timers/promises';
import {ReadStream} from 'node:tty';
import {createTwoFilesPatch} from 'diff';
import type {DecisionType, FileDiff, PendingApproval} from '../client/index.js';
import {type Colours, coloursFor, note} from './output.js';
import {exact, indent, safeJson} from './text.js';

const answers = new Map<string, DecisionType>([
  ['y', 'allow_once'],
  ['yes', 'allow_once'],
  ['a', 'allow_session'],
  ['always', 'allow_session'],
  ['n', 'deny'],
  ['no', 'deny'],
  ['', 'deny'],
]);

const diffTimeoutMs = 1000;

function patchOf({path, oldText, newText, patch}: FileDiff): string {
  if (patch !== undefined) return patch;
  const options = {timeout: diffTimeoutMs, context: 3};
  const made = createTwoFilesPatch(path, path, oldText ?? '', newText ?? '', undefined, undefined, options);
  return made?.slice(made.search(/^(@@|$(?![\s\S]))/m)) ?? (newText ?? '').replace(/^/gm, '+');
}

export function colourPatch(colours: Colours, patch: string): string {
  const styles: Record<string, (line: string) => string> = {'+': colours.green, '-': colours.red, '@': colours.cyan};
  const lines = exact(patch.replaceAll('\r\n', '\n')).trimEnd().split('\n');
  return lines.map(line => styles[line.charAt(0)]?.(line) ?? line).join('\n');
}

/** Everything that the call would do, uncut. */
export function describeApproval(colours: Colours, approval: PendingApproval): string {
  const {command, diffs, locations, title, toolName} = approval;
  const parts = diffs.flatMap(diff => [colours.bold(exact(diff.path)), colourPatch(colours, patchOf(diff))]);
  if (command !== undefined) parts.unshift(colours.bold(`$ ${exact(command)}`));
  if (parts.length === 0) parts.push(...[title ?? toolName, ...locations].map(exact), safeJson(approval.arguments, 2));
  return indent(parts.join('\n'));
}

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
      const decision = answers.get(
        String(line ?? '')
          .trim()
          .toLowerCase(),
      );
      if (decision) return decision;
    }
  } finally {
    reader.close();
    if (input !== process.stdin) input.destroy();
  }
}
