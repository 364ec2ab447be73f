import {type Fields, fields, objects, text} from '../../read.js';
import type {Turn} from '../turn.js';
import type {Api} from './api.js';

const kinds = new Map<unknown, string>([
  ['bash', 'execute'],
  ['edit', 'edit'],
  ['read', 'read'],
  ['webfetch', 'fetch'],
]);

function toolCallOf({id, permission, metadata}: Fields): Fields {
  const {files, filepath} = fields(metadata);
  const paths = files ? objects(files).flatMap(file => [file.filePath, file.movePath]) : [filepath];
  const locations = paths.map(path => ({path}));
  return {toolCallId: id, name: permission, kind: kinds.get(permission), rawInput: metadata, locations};
}

/** Passes a subagent's permission request on. ACP leaves these out, so the subagent would wait for ever. */
export async function relayPermission(api: Api, turn: Turn, request: Fields): Promise<void> {
  const allowed = await turn.ask(toolCallOf(request));
  const reply = allowed ? 'once' : 'reject';
  await api.call(`/permission/${encodeURIComponent(text(request.id) ?? '')}/reply`, 'POST', {reply});
  if (allowed === undefined) return;
  const rawOutput = allowed ? 'A subagent was allowed this call, and has its result.' : 'The call was denied.';
  const status = allowed ? 'completed' : 'failed';
  turn.update({sessionUpdate: 'tool_call_update', toolCallId: request.id, status, rawOutput});
}
