import {type} from 'arktype';
import {type Infer, lazy} from './schema.js';

export const ProfileId = lazy(() => type(/^[a-z][a-z0-9_./-]{0,127}$/));

export const ModelRef = lazy(() =>
  type({'+': 'reject', providerId: ProfileId(), modelId: /^[a-z][a-z0-9_./:-]{0,127}$/}),
);
export type ModelRef = Infer<typeof ModelRef>;

/** Ascending. */
export const efforts = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export const Effort = lazy(() => type.enumerated(...efforts));
export type Effort = (typeof efforts)[number];

/** The nearest offered level at or above the one wanted, else the nearest below. */
export function adjustEffort(offered: readonly Effort[], wanted: Effort): Effort | undefined {
  const levels = efforts.filter(level => offered.includes(level));
  return levels.find(level => efforts.indexOf(level) >= efforts.indexOf(wanted)) ?? levels.at(-1);
}

export const ModelInfo = lazy(() =>
  type({model: ModelRef(), name: 'string', efforts: Effort().array(), default: 'boolean'}),
);
export type ModelInfo = Infer<typeof ModelInfo>;

const NamedValues = lazy(() => type({'+': 'reject', name: 'string > 0', value: 'string'}).array());

/** ACP's shape: a command to start, or the URL of an `http` or `sse` server. */
export const McpServer = lazy(() =>
  type({
    '+': 'reject',
    name: 'string > 0',
    'type?': "'stdio' | 'http' | 'sse'",
    'command?': 'string > 0',
    'args?': 'string[]',
    'env?': NamedValues(),
    'url?': 'string > 0',
    'headers?': NamedValues(),
  }).narrow(
    (server, context) =>
      (server.command === undefined) !== (server.url === undefined) || context.mustBe('given a command or a url'),
  ),
);
export type McpServer = Infer<typeof McpServer>;

/** Dollars per million tokens. */
const Price = lazy(() =>
  type({
    '+': 'reject',
    input: 'number >= 0',
    output: 'number >= 0',
    'cacheRead?': 'number >= 0',
    'cacheWrite?': 'number >= 0',
  }),
);
export type Price = Infer<typeof Price>;

export const Protocol = lazy(() => type("'acp' | 'codex' | 'claude' | 'pi'"));
export type Protocol = Infer<typeof Protocol>;

/** An entry of the config's `engines`. */
export const EngineEntry = lazy(() =>
  type({
    '+': 'reject',
    'protocol?': Protocol(),
    'command?': 'string > 0',
    'args?': 'string[]',
    'env?': {'[string]': 'string'},
    'prices?': type({'[string]': Price()}),
  }),
);
export type EngineEntry = Infer<typeof EngineEntry>;

const Count = lazy(() => type('number.integer >= 0'));

/** `inputTokens` leaves out cached tokens; `reasoningTokens` are part of `outputTokens`. */
export const Usage = lazy(() =>
  type({
    inputTokens: Count(),
    outputTokens: Count(),
    'cacheReadTokens?': Count(),
    'cacheWriteTokens?': Count(),
    'reasoningTokens?': Count(),
  }),
);
export type Usage = Infer<typeof Usage>;

export const runErrorCodes = [
  'engine_unavailable',
  'auth_required',
  'rate_limited',
  'provider_unavailable',
  'context_overflow',
  'engine_crashed',
  'daemon_died',
  'budget',
  'aborted',
  'other',
] as const;

/** Why a run did not complete. */
export const RunError = lazy(() =>
  type({code: type.enumerated(...runErrorCodes), message: 'string', 'retryAt?': 'string'}),
);
export type RunError = Infer<typeof RunError>;
