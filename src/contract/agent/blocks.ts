import {type} from 'arktype';
import {U32} from '../numbers.js';
import {type Infer, lazy} from '../schema.js';
import {
  Arguments,
  fitsJson,
  Id,
  line,
  maxDeltaBytes,
  maxImageBytes,
  maxLineBytes,
  maxProviderCallIdBytes,
  maxTextBlockBytes,
  Note,
  ToolName,
  text,
} from './values.js';

export const TextBlock = lazy(() => type({'+': 'delete', type: "'text'", text: text(maxTextBlockBytes)}));
export type TextBlock = Infer<typeof TextBlock>;

export const ThinkingBlock = lazy(() => type({type: "'thinking'", text: text(maxTextBlockBytes)}));

/** Node decodes leniently, so only a round trip shows missing padding, stray characters and spare bits. */
const Base64Image = lazy(() =>
  type('string')
    .narrow(
      data => data !== '' && data.length <= maxImageBytes && Buffer.from(data, 'base64').toString('base64') === data,
    )
    .describe(`padded Base64 of at most ${maxImageBytes} characters`),
);

export const ImageBlock = lazy(() =>
  type({
    '+': 'delete',
    type: "'image'",
    mimeType: type(/^image\/[a-z0-9+.-]+$/).as<string>(),
    source: type.or(
      {'+': 'delete', type: "'inline_base64'", data: Base64Image()},
      {'+': 'delete', type: "'reference'", reference: line(maxLineBytes)},
    ),
  }),
);
export type ImageBlock = Infer<typeof ImageBlock>;

export const ToolCallBlock = lazy(() =>
  type({
    type: "'tool_call'",
    toolCallId: Id(),
    'providerCallId?': line(maxProviderCallIdBytes),
    toolName: ToolName(),
    arguments: Arguments(),
  }),
);
export type ToolCallBlock = Infer<typeof ToolCallBlock>;

export const WebUrl = lazy(() => line(8192).and('string.url.http'));

const Source = lazy(() => type({url: WebUrl(), 'title?': line(maxLineBytes), 'snippet?': text(maxDeltaBytes)}));

const Continuation = lazy(() =>
  type({
    provider: ToolName(),
    format: ToolName(),
    payload: type('unknown')
      .narrow(value => fitsJson(value, 4 * maxTextBlockBytes, 64))
      .describe('JSON of at most 64 levels and 4 MiB'),
  }),
);

export const HostedOutcome = lazy(() =>
  type.or({status: "'success'"}, {status: "'error'", error: {code: /^[a-z0-9_.-]{1,128}$/, message: Note()}}),
);

export const HostedToolBlock = lazy(() =>
  type({
    type: "'hosted_tool'",
    activity: {
      toolCallId: Id(),
      providerCallId: line(maxProviderCallIdBytes),
      toolName: ToolName(),
      arguments: Arguments(),
      outcome: HostedOutcome(),
      sources: Source().array().atMostLength(64),
      'continuation?': Continuation(),
    },
  }),
);

export const CitationBlock = lazy(() =>
  type({
    type: "'citation'",
    citation: type({
      source: Source(),
      'toolCallId?': Id(),
      'startIndex?': U32(),
      'endIndex?': U32(),
      'citedText?': text(maxDeltaBytes),
      'continuation?': Continuation(),
    }).narrow(
      ({startIndex: start, endIndex: end}, context) =>
        (start === undefined ? end === undefined : end !== undefined && start < end) ||
        context.mustBe('given no indexes, or a start before its end'),
    ),
  }),
);

/** What a user message or a tool result holds. */
export const InputBlock = lazy(() => TextBlock().or(ImageBlock()));
export type InputBlock = Infer<typeof InputBlock>;

export const AssistantBlock = lazy(() =>
  type.or(TextBlock(), ThinkingBlock(), ToolCallBlock(), HostedToolBlock(), CitationBlock()),
);
export type AssistantBlock = Infer<typeof AssistantBlock>;

export type Block = InputBlock | AssistantBlock;
