// An engine's tool calls and results in the contract's terms, masked.
import {
  type InputBlock,
  maxBlocks,
  maxImageBytes,
  maxProviderCallIdBytes,
  type ToolFailure,
} from '../../contract/agent/content.js';
import type {EngineEvent, Part, ToolCall} from '../../engines/engine.js';
import type {CallResult, DeclaredCall} from '../../session/calls.js';
import {fitArguments, textBlocks, toLine, toToolName} from '../../session/text.js';
import type {Masker} from '../secrets.js';

export function toDeclared(call: ToolCall, toolCallId: string, masker: Masker): DeclaredCall {
  const {id, name, kind, title, command, locations, diffs} = call;
  const details = masker.json({name, kind, title, command, locations, diffs});
  return {
    toolCallId,
    toolName: toToolName(details.name),
    providerCallId: toLine(masker.text(id), maxProviderCallIdBytes) || undefined,
    arguments: fitArguments(masker.json(call.input)),
    details,
  };
}

function toBlocks(part: Part, masker: Masker): InputBlock[] {
  if (part.type === 'text') return textBlocks(masker.text(part.text));
  const mimeType = part.mimeType.toLowerCase();
  const data = Buffer.from(part.data, 'base64').toString('base64');
  const fits = /^image\/[a-z0-9+.-]+$/.test(mimeType) && data.length > 0 && data.length <= maxImageBytes;
  return fits
    ? [{type: 'image', mimeType, source: {type: 'inline_base64', data}}]
    : textBlocks('[an image was left out]');
}

/** Many small texts would pass the limit on blocks. */
function joinTexts(parts: Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (last?.type === 'text' && part.type === 'text') last.text += `${last.text && '\n'}${part.text}`;
    else joined.push({...part});
  }
  return joined;
}

/** The tool's own words are content, so they stay out of the fact. */
const failed: ToolFailure = {code: 'tool_execution_failed', message: 'The tool failed. Its output says why.'};

export function toResult(event: Extract<EngineEvent, {type: 'tool_result'}>, masker: Masker): CallResult {
  const blocks = joinTexts(event.content).flatMap(part => toBlocks(part, masker));
  return {
    content: blocks.length > 0 ? blocks.slice(0, maxBlocks) : textBlocks('[no output]'),
    diffs: event.diffs?.length ? masker.json(event.diffs) : undefined,
    error: event.isError ? failed : undefined,
  };
}
