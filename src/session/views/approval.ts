import {maxLineBytes, maxResources} from '../../contract/agent/content.js';
import type {EventPayloads} from '../../contract/agent/events.js';
import type {ToolDetails} from '../../contract/agent/state.js';
import type {Pending} from '../rows.js';
import {toLine} from '../text.js';

const capabilities: Record<ToolDetails['kind'], string[]> = {
  read: ['fs.read'],
  search: ['fs.read'],
  edit: ['fs.write'],
  delete: ['fs.delete'],
  move: ['fs.write', 'fs.delete'],
  execute: ['process.spawn'],
  fetch: ['network.request'],
  think: ['user.interaction'],
  other: ['external.mutation'],
};

export function toApprovalRequest(pending: Pending, details: ToolDetails): EventPayloads['approval_requested'] {
  const {approvalId, toolCallId, toolName, expiresAt} = pending;
  const {kind, command, locations} = details;
  const named = [...(command ? [`process:${command}`] : []), ...locations.map(path => `file:${path}`)];
  const resources = (named.length > 0 ? named : [`tool:${toolName}`]).slice(0, maxResources);
  return {
    approvalId,
    toolCallId,
    capabilities: capabilities[kind],
    resources: resources.map(resource => toLine(resource, maxLineBytes)),
    expiresAt,
  };
}
