// Claude Code's tools as tool calls.
import {homeRelative} from '../convert.js';
import type {FileDiff, PlanEntry, ToolCall, ToolKind} from '../engine.js';
import {type Fields, objects, oneOf, text, texts, toolInput} from '../read.js';

const kinds = new Map<string, ToolKind>([
  ['Bash', 'execute'],
  ['PowerShell', 'execute'],
  ['Monitor', 'execute'],
  ['Read', 'read'],
  ['Glob', 'search'],
  ['Grep', 'search'],
  ['Write', 'edit'],
  ['Edit', 'edit'],
  ['NotebookEdit', 'edit'],
  ['WebFetch', 'fetch'],
  ['WebSearch', 'fetch'],
  ...['Agent', 'Task', 'Skill', 'ToolSearch', 'TodoWrite', 'TaskCreate', 'TaskGet', 'TaskList', 'TaskUpdate'].map(
    (name): [string, ToolKind] => [name, 'think'],
  ),
]);

/** Claude Code asks about these itself when they leave the workspace. A subagent's calls are asked about one by one. */
export const changesNothing = ({kind}: ToolCall): boolean => kind === 'read' || kind === 'search' || kind === 'think';

function diffsOf(name: string, path: string | undefined, input: Fields): FileDiff[] {
  if (!path) return [];
  if (name === 'Write') return [{path, newText: text(input.content)}];
  return name === 'Edit' ? [{path, oldText: text(input.old_string), newText: text(input.new_string)}] : [];
}

/** A search names its folder in `path`, but a Glob's pattern can lead anywhere too. */
function pathsOf(name: string, kind: ToolKind, input: Fields): string[] {
  if (kind === 'search') return texts([input.path ?? '.', name === 'Glob' && input.pattern]);
  return kind === 'read' || kind === 'edit' ? texts([input.file_path, input.notebook_path]) : [];
}

export function toolCall(id: unknown, toolName: unknown, rawInput: unknown, home: string | undefined): ToolCall {
  const name = text(toolName) ?? 'tool';
  const kind = kinds.get(name) ?? 'other';
  const input = toolInput(rawInput);
  const command = kind === 'execute' ? text(input.command) : undefined;
  const locations = pathsOf(name, kind, input).map(path => homeRelative(path.trim(), home));
  return {
    id: text(id) ?? '',
    name,
    kind,
    title: command,
    input,
    command,
    locations,
    diffs: diffsOf(name, locations[0], input),
  };
}

export const planOf = ({todos}: Fields): PlanEntry[] =>
  objects(todos).map(({content, status}) => ({
    content: text(content) ?? '',
    status: oneOf(['in_progress', 'completed'], status) ?? 'pending',
  }));
