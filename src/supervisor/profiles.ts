import type {Config, Profile, Settings} from '../contract/config.js';
import {Refusal} from '../contract/errors.js';
import type {EngineSpec, Engines, Environment} from '../engines/engine.js';
import {engineSpecs, isShell} from '../engines/specs.js';
import type {Caller} from './caller.js';

export interface ResolvedProfile {
  id: string;
  spec: EngineSpec;
  settings: Settings;
}

/** An engine that sees these takes itself for a tool of another agent, and refuses to start or sandboxes itself. */
const nestingMarker =
  /^(CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_ID)|CODEX_(SANDBOX.*|THREAD_ID|CI)|GEMINI_CLI|OPENCODE|PI_CODING_AGENT)$/;

export function environmentOf({env}: Caller, spec?: EngineSpec): Environment {
  // Under an editor's Electron, only our own runtime is to act as Node.
  const isOwnRuntime = spec?.command === process.execPath;
  const passes = ([name]: [string, unknown]): boolean =>
    name === 'ELECTRON_RUN_AS_NODE' ? isOwnRuntime : !nestingMarker.test(name);
  return {...Object.fromEntries(Object.entries(env).filter(passes)), ...spec?.env};
}

/** Every engine is also a profile of its own name. The config's entries come first. */
export function profilesOf(config: Config): Map<string, ResolvedProfile> {
  const specs = engineSpecs(config.engines);
  const given = new Map(Object.entries(config.profiles ?? {}));
  const profiles = new Map<string, ResolvedProfile>();
  for (const id of [...given.keys(), ...Object.keys(config.engines ?? {}), ...Object.keys(specs)]) {
    const {engine, ...settings}: Profile = given.get(id) ?? {engine: id};
    const spec = specs[engine];
    if (spec) profiles.set(id, {id, spec, settings});
  }
  return profiles;
}

export function profileOf({config}: Caller, id: string): ResolvedProfile {
  const profiles = profilesOf(config);
  const profile = profiles.get(id);
  if (profile) return profile;
  throw new Refusal(
    'unknown_profile',
    `profile ${id} is not in the config, which has ${[...profiles.keys()].join(', ')}`,
  );
}

/** Never `shell` unless the config says so: it would run a request in plain words as a command. */
export function findDefaultProfile(caller: Caller, engines: Engines): string | undefined {
  if (caller.config.defaultProfile !== undefined) return caller.config.defaultProfile;
  const usable = ({spec}: ResolvedProfile): boolean =>
    !isShell(spec) && !engines.missing(spec, environmentOf(caller, spec));
  return [...profilesOf(caller.config).values()].find(usable)?.id;
}

export function defaultProfile(caller: Caller, engines: Engines): string {
  const id = findDefaultProfile(caller, engines);
  if (id !== undefined) return id;
  const remedy = 'Install one ("roundhouse engines" says how), name a profile such as shell, or set defaultProfile.';
  throw new Refusal('engine_unavailable', `No profile was named, and no engine is installed. ${remedy}`);
}
