// The commands that make a session, or change what it runs with.
import {statSync} from 'node:fs';
import {resolve} from 'node:path';
import type {Configuration as Shown} from '../../contract/agent/methods.js';
import {overridden, type Settings} from '../../contract/config.js';
import {Refusal} from '../../contract/errors.js';
import type {Decoded} from '../../contract/methods.js';
import type {Effort, ModelInfo} from '../../contract/settings.js';
import type {Transaction} from '../../ledger/ledger.js';
import type {Configuration, Overrides} from '../../session/rows.js';
import {configure, createSession, type NewSession} from '../../session/setup.js';
import {Step} from '../../session/step.js';
import type {Caller} from '../caller.js';
import type {Catalog} from '../engines/catalog.js';
import {withoutSecrets} from '../mcp.js';
import {defaultProfile, profileOf, type ResolvedProfile} from '../profiles.js';
import type {Runs} from '../runs.js';
import type {Services} from '../services.js';
import {foretellSeeding, requireHonoured} from '../terms.js';
import {effortFor, requireModel} from './choices.js';
import {commit, commitTo, prepared, type Request, sessionNow, type Targeted} from './request.js';

export function workspaceOf(caller: Caller, cwd = '.'): string {
  const path = resolve(caller.cwd, cwd);
  try {
    if (statSync(path).isDirectory()) return path;
  } catch {}
  throw new Refusal('invalid_request', `cwd ${path} is not a directory that can be opened`);
}

const show = ({profileId, model, reasoningEffort}: Configuration, requestedReasoningEffort?: Effort): Shown => ({
  profileId,
  model,
  reasoningEffort,
  requestedReasoningEffort,
});

export class Setup {
  constructor(
    private readonly services: Services,
    private readonly runs: Runs,
    private readonly catalog: Catalog,
  ) {}

  create(request: Request, params: Decoded<'agent/create_session'>): Promise<{sessionId: string}> {
    const {commandId: _commandId, profileId, cwd, title, metadata, ...settings} = params;
    const {caller} = request;
    const {project} = caller;
    const sessionId = this.services.newId();
    const place = (): [ResolvedProfile, string] => [
      profileOf(caller, profileId ?? defaultProfile(caller, this.services.engines)),
      workspaceOf(caller, cwd),
    ];
    const create = (checked: () => Settings): Promise<{sessionId: string}> =>
      commit(this.services, request, {
        open: (tx, signer) => new Step(tx, project, signer, sessionId),
        decide: (step, tx) => {
          const [profile, folder] = place();
          this.open(step, tx, profile, checked(), {cwd: folder, title, metadata});
          return {sessionId};
        },
      });
    if (!settings.model && !settings.reasoningEffort) return create(() => settings);
    return prepared(request, async () => this.checked(caller, ...place(), settings), create);
  }

  /** The settings, with their model known to be on offer and their effort adjusted to it. */
  async checked(caller: Caller, profile: ResolvedProfile, cwd: string, settings: Settings): Promise<Settings> {
    const {model, reasoningEffort: wanted} = {...profile.settings, ...settings};
    if (!settings.model && !settings.reasoningEffort) return settings;
    requireHonoured(this.services.engines, profile.spec, settings);
    const models = await this.catalog.models(caller, profile.spec, cwd);
    if (settings.model) requireModel(models, settings.model);
    return wanted ? {...settings, reasoningEffort: effortFor(models, model, wanted)} : settings;
  }

  /** Writes a new session within a step. */
  open(
    step: Step,
    tx: Transaction,
    profile: ResolvedProfile,
    settings: Settings,
    rest: Omit<NewSession, 'config' | 'overrides'>,
  ): void {
    const chosen = overridden(profile.settings, settings);
    requireHonoured(this.services.engines, profile.spec, chosen);
    const {model, reasoningEffort, approvals = 'ask'} = chosen;
    const {model: _model, reasoningEffort: _effort, ...overrides} = settings;
    if (settings.mcpServers) {
      overrides.mcpServers = withoutSecrets(settings.mcpServers);
      this.runs.remember(tx, step.sessionId, settings.mcpServers);
    }
    createSession(step, {...rest, config: {profileId: profile.id, approvals, model, reasoningEffort}, overrides});
  }

  setModel(request: Request, {sessionId, model}: Targeted<'agent/set_model'>): Promise<Shown> {
    return this.#choose(request, sessionId, undefined, (step, models) => {
      requireModel(models(), model);
      const {reasoningEffort: stored} = step.session.branch.config;
      const reasoningEffort = stored && effortFor(models(), model, stored);
      return show(configure(step, reasoningEffort === stored ? {model} : {model, reasoningEffort}));
    });
  }

  setEffort(
    request: Request,
    {sessionId, reasoningEffort: wanted}: Targeted<'agent/set_reasoning_effort'>,
  ): Promise<Shown> {
    return this.#choose(request, sessionId, undefined, (step, models) => {
      const {profileId, model} = step.session.branch.config;
      requireHonoured(this.services.engines, profileOf(request.caller, profileId).spec, {reasoningEffort: wanted});
      return show(configure(step, {reasoningEffort: effortFor(models(), model, wanted)}), wanted);
    });
  }

  /** What the new profile sets replaces the session's own choice of the same, so a stricter profile takes effect. */
  setProfile(request: Request, {sessionId, profileId}: Targeted<'agent/set_profile'>): Promise<Shown> {
    return this.#choose(request, sessionId, profileId, (step, models, tx) => {
      const {engines} = this.services;
      const {spec, settings} = profileOf(request.caller, profileId);
      const earlier = Object.entries(tx.get('session_overrides', sessionId)?.body ?? {});
      const overrides: Overrides = Object.fromEntries(earlier.filter(([name]) => !(name in settings)));
      const chosen = {...settings, ...overrides};
      requireHonoured(engines, spec, chosen);
      if (settings.mcpServers) this.runs.remember(tx, sessionId, undefined);
      const {model, approvals = 'ask'} = chosen;
      const stored = engines.traits(spec).refuses.includes('reasoningEffort')
        ? undefined
        : step.session.branch.config.reasoningEffort;
      const reasoningEffort = settings.reasoningEffort ?? (stored && effortFor(models(), model, stored));
      const config = configure(step, {profileId, approvals, model, reasoningEffort}, overrides);
      foretellSeeding(step, request.caller, engines);
      return show(config);
    });
  }

  /** Asks the engine for its models first. A move to a profile needs them only to adjust a stored effort. */
  #choose(
    request: Request,
    sessionId: string,
    movesTo: string | undefined,
    decide: (step: Step, models: () => ModelInfo[], tx: Transaction) => Shown,
  ): Promise<Shown> {
    const {caller} = request;
    const probe = async (): Promise<{models: ModelInfo[]; asOf: string}> => {
      const {branch, cwd, run} = await sessionNow(this.services, sessionId);
      const {profileId, reasoningEffort} = branch.config;
      if (run) return {models: [], asOf: ''};
      const {spec} = profileOf(caller, movesTo ?? profileId);
      const isNeeded = movesTo === undefined || reasoningEffort !== undefined;
      return {models: isNeeded ? await this.catalog.models(caller, spec, cwd) : [], asOf: profileId + reasoningEffort};
    };
    return prepared(request, probe, probed =>
      commitTo(this.services, request, sessionId, (step, tx) => {
        step.requireIdle();
        const {profileId, reasoningEffort} = step.session.branch.config;
        const models = (): ModelInfo[] => {
          if (probed().asOf === profileId + reasoningEffort) return probed().models;
          throw new Refusal('run_already_active', 'the session changed while its engine was being asked; try again');
        };
        return decide(step, models, tx);
      }),
    );
  }
}
