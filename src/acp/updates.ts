// Our messages, tool calls and plans, as ACP shows them.
import {resolve} from 'node:path';
import type {ContentBlock, PlanEntry, SessionUpdate, ToolCall, ToolCallContent} from '@agentclientprotocol/sdk';
import type {Block, FileDiff, SessionState, ToolDetails} from '../client/index.js';

export interface Call extends Partial<ToolDetails> {
  toolCallId: string;
  toolName: string;
  arguments: Record<string, unknown>;
}

export const textContent = (text: string): ToolCallContent => ({type: 'content', content: {type: 'text', text}});

export function toContent(block: Block): ContentBlock[] {
  if (block.type === 'text' || block.type === 'thinking') return [{type: 'text', text: block.text}];
  if (block.type !== 'image') return [];
  const {mimeType, source} = block;
  if (source.type === 'inline_base64') return [{type: 'image', mimeType, data: source.data}];
  return [{type: 'resource_link', mimeType, name: source.reference, uri: source.reference}];
}

/** ACP's diff needs the new text whole, so a bare patch is shown as Markdown, indented so that nothing in it can end it. */
function toDiff({path, oldText, newText, patch}: FileDiff, cwd: string): ToolCallContent[] {
  if (newText === undefined && patch !== undefined) return [textContent(patch.replace(/^/gm, '    '))];
  if (newText === undefined && oldText === undefined) return [];
  return [{type: 'diff', path: resolve(cwd, path), oldText, newText: newText ?? ''}];
}

export const toDiffs = (diffs: FileDiff[] | undefined, cwd: string): ToolCallContent[] =>
  diffs?.flatMap(diff => toDiff(diff, cwd)) ?? [];

/** The command comes before the engine's title for it, because the title is all that some editors show when they ask. */
export const toToolCall = (call: Call, cwd: string): ToolCall => ({
  toolCallId: call.toolCallId,
  title: call.command ?? call.title ?? call.name ?? call.toolName,
  kind: call.kind ?? 'other',
  status: 'pending',
  rawInput: call.arguments,
  locations: call.locations?.map(path => ({path: resolve(cwd, path)})),
  content: toDiffs(call.diffs, cwd),
});

const toPriority = (priority?: string): PlanEntry['priority'] =>
  priority === 'high' || priority === 'low' ? priority : 'medium';

/** The parts of a state that an editor shows. Each replaces the last of its kind. */
export function toStandingUpdates({plan, context, title}: SessionState): SessionUpdate[] {
  const updates: SessionUpdate[] = [];
  if (title) updates.push({sessionUpdate: 'session_info_update', title});
  if (context) updates.push({sessionUpdate: 'usage_update', ...context});
  if (plan) {
    const entries = plan.map(entry => ({...entry, priority: toPriority(entry.priority)}));
    updates.push({sessionUpdate: 'plan', entries});
  }
  return updates;
}
