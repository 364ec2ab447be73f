// What a run is to be run with: the session's choices over its profile's, checked against what the engine can honour.
import {type ApprovalMode, type Budget, overridden, type Settings} from '../contract/config.js';
import {Refusal} from '../contract/errors.js';
import type {McpServer} from '../contract/settings.js';
import type {EngineSettings, EngineSpec, Engines, Environment, Traits} from '../engines/engine.js';
import type {Step} from '../session/step.js';
import type {Caller} from './caller.js';
import {withSecrets} from './mcp.js';
import {environmentOf, profileOf, profilesOf} from './profiles.js';
import {Masker} from './secrets.js';

const dayMs = 24 * 60 * 60 * 1000;

export interface Terms {
  caller: Caller;
  spec: EngineSpec;
  traits: Traits;
  cwd: string;
  env: Environment;
  settings: EngineSettings;
  approvals: ApprovalMode;
  approvalTimeoutMs: number;
  budget?: Budget;
  masker: Masker;
}

const isGiven = (value: unknown): boolean =>
  Array.isArray(value) ? value.length > 0 : value !== undefined && value !== '';

export function requireHonoured(engines: Engines, spec: EngineSpec, settings: Settings): void {
  const {refuses, reportsCost} = engines.traits(spec);
  const refused = refuses.find(name => isGiven(settings[name]));
  if (refused) throw new Refusal('invalid_request', `engine ${spec.id} has no way to honour ${refused}; leave it out`);
  if (settings.budget?.max_cost_micros !== undefined && reportsCost === false && !spec.prices) {
    const remedy = `set engines.${spec.id}.prices in the config, or cap tokens`;
    throw new Refusal(
      'invalid_request',
      `engine ${spec.id} reports no cost, so max_cost_micros cannot be kept; ${remedy}`,
    );
  }
}

export interface Extras {
  /** They stand in for the session's own. */
  mcpServers?: McpServer[];
  /** The budget of the caller's own attempt, which goes before the session's. */
  budget?: Budget;
}

export function termsOf(step: Step, caller: Caller, engines: Engines, extras: Extras): Terms {
  const {cwd, branch} = step.session;
  const {profileId, model, reasoningEffort} = branch.config;
  const {spec, settings: own} = profileOf(caller, profileId);
  const overrides = step.books.get('session_overrides', step.sessionId)?.body;
  const chosen = overridden(own, overrides);
  const stored = overrides?.mcpServers;
  const mcpServers = extras.mcpServers ?? (stored ? withSecrets(stored, own.mcpServers ?? []) : own.mcpServers);
  const settings = {model, reasoningEffort, instructions: chosen.instructions, mcpServers};
  const budget = extras.budget ?? chosen.budget;
  requireHonoured(engines, spec, {...settings, budget});
  const env = environmentOf(caller, spec);
  const traits = engines.traits(spec);
  return {
    caller,
    spec,
    traits,
    cwd,
    env,
    settings,
    approvals: chosen.approvals ?? 'ask',
    approvalTimeoutMs: chosen.approvalTimeoutMs ?? dayMs,
    budget,
    masker: new Masker({...env, ...traits.secrets}, mcpServers),
  };
}

/** Tells the client at once that the next prompt will be seeded, if the session's engine does not hold the branch. */
export function foretellSeeding(step: Step, {config}: Caller, engines: Engines): void {
  const {branch, seeded} = step.session;
  const spec = profilesOf(config).get(branch.config.profileId)?.spec;
  if (seeded || !spec || branch.lastMessageId === undefined || branch.native?.engine === spec.id) return;
  if (engines.traits(spec).remembers) step.fact('context_seeded', {});
}
