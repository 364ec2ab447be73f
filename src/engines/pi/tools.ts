// pi's tools as tool calls.
import {fileURLToPath} from 'node:url';
import {homeRelative} from '../convert.js';
import type {FileDiff, ToolCall, ToolKind} from '../engine.js';
import {type Fields, objects, text, toolInput} from '../read.js';

const kinds = new Map<string, ToolKind>([
  ['bash', 'execute'],
  ['powershell', 'execute'],
  ['read', 'read'],
  ['ls', 'read'],
  ['find', 'search'],
  ['grep', 'search'],
  ['write', 'edit'],
  ['edit', 'edit'],
]);

/** pi takes a file URL for a path too. One that it could not read either is placed outside any workspace. */
function located(path: string, home: string | undefined): string {
  try {
    return path.startsWith('file://') ? fileURLToPath(path) : homeRelative(path, home);
  } catch {
    return '/';
  }
}

function diffsOf(name: string, path: string, {content, edits}: Fields): FileDiff[] {
  if (name === 'write') return [{path, newText: text(content)}];
  return objects(edits).map(({oldText, newText}) => ({path, oldText: text(oldText), newText: text(newText)}));
}

export function toolCall({toolCallId, toolName, args}: Fields, home: string | undefined): ToolCall {
  const name = text(toolName) ?? 'tool';
  const kind = kinds.get(name) ?? 'other';
  const input = toolInput(args);
  const call = {id: text(toolCallId) ?? '', name, kind, input, locations: [], diffs: []};
  if (kind === 'other') return call;
  if (kind === 'execute') return {...call, title: text(input.command), command: text(input.command)};
  const path = located(text(input.path) ?? '.', home);
  return {...call, locations: [path], diffs: diffsOf(name, path, input)};
}
