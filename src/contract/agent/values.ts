// The scalars and JSON values of the agent contract. Sizes are inclusive UTF-8 bytes.
import {type Type, type} from 'arktype';
import {isObject} from '../object.js';
import {type Infer, lazy} from '../schema.js';

const KiB = 1024;

export const maxTextBlockBytes = 1024 * KiB;
export const maxCommandTextBytes = 256 * KiB;
export const maxArgumentsBytes = 256 * KiB;
export const maxArgumentsDepth = 32;
export const maxDeltaBytes = 64 * KiB;
export const maxImageBytes = 6 * 1024 * KiB;
export const maxMetadataBytes = 16 * KiB;
export const maxMetadataDepth = 8;
/** For a failure's message, a reason or a line of progress. */
export const maxNoteBytes = 4 * KiB;
export const maxLineBytes = KiB;
export const maxProviderCallIdBytes = 256;
export const maxBlocks = 256;
export const maxResources = 64;
const maxNamespaces = 16;

const bounded = (maxBytes: number, forbidden: RegExp, expected: string): Type<string> =>
  type('string')
    .narrow(
      (value, context) =>
        (value !== '' && Buffer.byteLength(value) <= maxBytes && !forbidden.test(value) && value.isWellFormed()) ||
        context.mustBe(expected),
    )
    .describe(expected);

export const text = (maxBytes: number): Type<string> =>
  bounded(maxBytes, /\0/, `text of 1 to ${maxBytes} bytes without NUL`);

export const line = (maxBytes: number): Type<string> =>
  bounded(maxBytes, /\p{Cc}/u, `a line of 1 to ${maxBytes} bytes without control characters`);

/** Whether a JSON value nests at most this deep. A scalar has depth 0. */
export const withinDepth = (value: unknown, depth: number): boolean =>
  typeof value !== 'object' ||
  value === null ||
  (depth > 0 && Object.values(value).every(member => withinDepth(member, depth - 1)));

/** Depth goes first, because encoding a deeply nested value overflows the stack. */
export const fitsJson = (value: unknown, maxBytes: number, depth: number): boolean =>
  withinDepth(value, depth) && Buffer.byteLength(JSON.stringify(value)) <= maxBytes;

export const Id = lazy(() =>
  type(/^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$/)
    .describe('a lowercase UUIDv7')
    .as<string>(),
);
export type Id = string;

const timestampPattern = /^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)\.\d{3}(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$/;

/** `Date` rolls February 30 over into March, so the day is read back. */
const isCalendarDay = (day: string): boolean => new Date(day).toJSON()?.startsWith(day) === true;

export const Timestamp = lazy(() =>
  type('string')
    .narrow(value => timestampPattern.test(value) && isCalendarDay(value.slice(0, 10)))
    .describe('an RFC 3339 time with 3 fraction digits'),
);
export type Timestamp = string;

export const Version = lazy(() =>
  type('string')
    .narrow(
      value => /^(0|[1-9]\d*)\.(0|[1-9]\d*)$/.test(value) && value.split('.').every(part => Number(part) < 2 ** 16),
    )
    .describe('a version such as "1.0"'),
);

const namespacePattern = /^[a-z]([a-z0-9-]*[a-z0-9])?(\.[a-z]([a-z0-9-]*[a-z0-9])?)+$/;

function isMetadata(value: unknown): boolean {
  if (!isObject(value) || !fitsJson(value, maxMetadataBytes, maxMetadataDepth + 1)) return false;
  const names = Object.keys(value);
  return names.length <= maxNamespaces && names.every(name => namespacePattern.test(name));
}

export const Metadata = lazy(() =>
  type('Record<string, unknown>')
    .narrow(isMetadata)
    .describe('an object of at most 16 namespaces such as "org.example", 8 levels and 16384 bytes'),
);
export type Metadata = Infer<typeof Metadata>;

export const Arguments = lazy(() =>
  type('Record<string, unknown>')
    .narrow(value => isObject(value) && fitsJson(value, maxArgumentsBytes, maxArgumentsDepth))
    .describe('an object of at most 32 levels and 262144 bytes'),
);
export type Arguments = Infer<typeof Arguments>;

export const Count = lazy(() => type('0 <= number.integer <= 9007199254740991'));
export const CommandText = lazy(() => text(maxCommandTextBytes));
export const Note = lazy(() => text(maxNoteBytes));
export const ToolName = lazy(() => type(/^[a-z][a-z0-9_.-]{0,127}$/).as<string>());
export const Code = lazy(() => type(/^[a-z][a-z0-9_]{0,127}$/).as<string>());
