// Codex's items as tool calls and results.
import {partsOf} from '../convert.js';
import type {FileDiff, Part, ToolCall} from '../engine.js';
import {type Fields, fields, objects, text, texts, toolInput} from '../read.js';

const plain = {locations: [], diffs: []};

/** The folder is a location: the same command line does something else in another. */
export function commandCall(id: string, {command, cwd}: Fields): ToolCall {
  const line = text(command);
  const input = {command: line, cwd: text(cwd)};
  return {id, name: 'shell', kind: 'execute', title: line, input, command: line, locations: texts([cwd]), diffs: []};
}

const mcpCall = (id: string, name: string, input: unknown): ToolCall => ({
  ...plain,
  id,
  name,
  kind: 'other',
  input: toolInput(input),
});

/** `diff` holds the whole text of a file that is added or deleted. */
function diffOf({path, kind, diff}: Fields): FileDiff {
  const file = text(path) ?? '';
  const body = text(diff) ?? '';
  const {type} = fields(kind);
  if (type === 'add') return {path: file, newText: body};
  return type === 'delete' ? {path: file, oldText: body, newText: ''} : {path: file, patch: body};
}

export function patchCall(id: string, changes: Fields[]): ToolCall {
  const locations = texts(changes.flatMap(({path, kind}) => [path, fields(kind).move_path]));
  const deletes = changes.some(({kind}) => fields(kind).type === 'delete');
  const kind = deletes ? 'delete' : 'edit';
  return {id, name: 'apply_patch', kind, input: {paths: locations}, locations, diffs: changes.map(diffOf)};
}

/** Undefined for an item that is not a tool call. */
export function itemCall(item: Fields): ToolCall | undefined {
  const id = text(item.id) ?? '';
  switch (item.type) {
    case 'commandExecution':
      return commandCall(id, item);
    case 'fileChange':
      return patchCall(id, objects(item.changes));
    case 'mcpToolCall':
      return mcpCall(id, `mcp__${text(item.server)}__${text(item.tool)}`, item.arguments);
    case 'webSearch':
      return {...plain, id, name: 'web_search', kind: 'fetch', input: {query: text(item.query)}};
    case 'imageView':
      return {
        id,
        name: 'view_image',
        kind: 'read',
        input: {path: text(item.path)},
        locations: texts([item.path]),
        diffs: [],
      };
    case 'collabAgentToolCall':
      return {...plain, id, name: text(item.tool) ?? 'agent', kind: 'other', input: {prompt: text(item.prompt)}};
    default:
      return undefined;
  }
}

/** Undefined for a patch given as a command: Codex asks about that itself, and then shows the diff. */
export function hookCall({tool_use_id, tool_name, tool_input, cwd}: Fields): ToolCall | undefined {
  const id = text(tool_use_id) ?? '';
  if (tool_name !== 'Bash') return mcpCall(id, text(tool_name) ?? 'mcp', tool_input);
  const {command} = fields(tool_input);
  return text(command)?.startsWith('apply_patch <<') ? undefined : commandCall(id, {command, cwd});
}

export function itemResult(item: Fields): {isError: boolean; content: Part[]} {
  const output = item.aggregatedOutput ?? fields(item.result).content ?? fields(item.error).message;
  return {isError: item.status === 'failed' || item.status === 'declined', content: partsOf(output)};
}
