// How a patch, or a call that waits for approval, is shown to a person.
import {createTwoFilesPatch} from 'diff';
import type {FileDiff, PendingApproval} from '../client/index.js';
import type {Colours} from './output.js';
import {exact, indent, safeJson} from './text.js';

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
