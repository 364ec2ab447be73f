import {type} from 'arktype';
import {U32, U64} from './numbers.js';
import {type Infer, lazy, type Schema} from './schema.js';
import {Effort, EngineEntry, McpServer, ModelRef, ProfileId} from './settings.js';

/** An absent cap is no cap. */
export const Budget = lazy(() =>
  type({
    '+': 'reject',
    'max_tokens?': U32(),
    'max_tool_calls?': U32(),
    'max_wall_ms?': U32(),
    'max_cost_micros?': U64(),
  }),
);
export type Budget = Infer<typeof Budget>;

export const approvalModes = ['ask', 'reads', 'allow', 'deny'] as const;
export type ApprovalMode = (typeof approvalModes)[number];

/** What a profile sets, and a session or job may override. */
export const Settings = lazy(() =>
  type({
    'approvals?': type.enumerated(...approvalModes),
    'approvalTimeoutMs?': '1 <= number.integer <= 2147483647',
    'model?': ModelRef(),
    'reasoningEffort?': Effort(),
    'instructions?': 'string',
    'budget?': Budget(),
    'mcpServers?': McpServer().array(),
  }),
);
export type Settings = Infer<typeof Settings>;

/** A cap that the overrides do not mention still holds. */
export const overridden = (settings: Settings, overrides: Settings = {}): Settings => ({
  ...settings,
  ...overrides,
  budget: (settings.budget ?? overrides.budget) && {...settings.budget, ...overrides.budget},
});

export const Profile = lazy(() => Settings().merge({'+': 'reject', engine: ProfileId()}));
export type Profile = Infer<typeof Profile>;

const sections = {
  defaultProfile: ProfileId,
  engines: () => type({'[string]': EngineEntry()}),
  profiles: () => type({'[string]': Profile()}),
  maxEngines: () => type('number.integer >= 1').describe('how many engine processes may run at once, at least 1'),
  engineIdleMs: () => type('0 <= number.integer <= 2147483647').describe('how long an idle engine stays up, in ms'),
};

export type Config = {[Key in keyof typeof sections]?: Infer<(typeof sections)[Key]>};

/** It has only the sections that the value has: building the others would slow every start. */
export function configSchema(value: object): Schema<Config> {
  const given = Object.entries(sections).filter(([key]) => key in value);
  return () =>
    type.raw({'+': 'reject', ...Object.fromEntries(given.map(([key, build]) => [key, build()]))}).as<Config>();
}
