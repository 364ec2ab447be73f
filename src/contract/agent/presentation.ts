import {type} from 'arktype';
import {type Infer, lazy} from '../schema.js';
import {WebUrl} from './blocks.js';
import {Count, line, maxNoteBytes, Note} from './values.js';

export const maxHunks = 32;
export const maxHunkLines = 128;
export const maxChangeLines = 1024;
export const maxChangeLineBytes = 1024;
export const maxPatchBytes = 64 * 1024;

const upTo = (maxBytes: number) =>
  type('string')
    .narrow(value => Buffer.byteLength(value) <= maxBytes)
    .describe(`at most ${maxBytes} bytes`);

const Hunk = lazy(() =>
  type({
    '+': 'reject',
    oldStart: Count(),
    oldLines: Count(),
    newStart: Count(),
    newLines: Count(),
    lines: type({
      '+': 'reject',
      kind: "'context' | 'addition' | 'deletion'",
      oldLine: 'number.integer >= 1 | null',
      newLine: 'number.integer >= 1 | null',
      text: upTo(maxChangeLineBytes),
    })
      .array()
      .atLeastLength(1)
      .atMostLength(maxHunkLines),
  }),
);

const CodeChange = lazy(() =>
  type({
    '+': 'reject',
    path: Note(),
    kind: "'create' | 'update' | 'delete'",
    hunks: Hunk().array().atMostLength(maxHunks),
    truncated: 'boolean',
    'truncation?': "'hunks' | 'lines' | 'line_bytes' | 'patch_bytes'",
    'patch?': upTo(maxPatchBytes),
    'firstChangedLine?': 'number.integer >= 1',
  }).narrow(
    ({hunks, truncated, truncation}, context) =>
      (truncated === (truncation !== undefined) && hunks.flatMap(hunk => hunk.lines).length <= maxChangeLines) ||
      context.mustBe(`at most ${maxChangeLines} lines, with a truncation exactly when truncated`),
  ),
);

const WebFetch = lazy(() =>
  type({
    '+': 'reject',
    requestedUrl: WebUrl(),
    finalUrl: WebUrl(),
    'title?': line(maxNoteBytes),
    mimeType: upTo(128),
    body: 'string',
    'truncation?': "'compressed_bytes' | 'decoded_bytes' | 'body_characters' | 'parser_complexity'",
    redirects: type({'+': 'reject', from: WebUrl(), to: WebUrl(), status: '300 <= number.integer <= 399'})
      .array()
      .atMostLength(10),
  }),
);

/** A tool's effect, for display only. */
export const Presentation = lazy(() =>
  type.or({type: "'code_change'", value: CodeChange()}, {type: "'web_fetch'", value: WebFetch()}),
);
export type Presentation = Infer<typeof Presentation>;
