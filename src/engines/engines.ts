// Loaded at start-up, so it imports no adapter, and nothing that spawns, until an engine is needed.
import {resolve} from 'node:path';
import which from 'which';
import type {Protocol} from '../contract/settings.js';
import {acpTraits} from './acp/traits.js';
import {
  type Engine,
  EngineFailure,
  type EngineSpec,
  type Engines,
  type Environment,
  type Launch,
  type Traits,
} from './engine.js';
import {nativeTraits} from './native-traits.js';
import {installCommandOf, programOf} from './specs.js';

interface Adapter {
  traits(spec: EngineSpec): Traits;
  load(): Promise<{start(launch: Launch): Promise<Engine>}>;
}

const adapters: Record<Protocol, Adapter> = {
  acp: {traits: acpTraits, load: () => import('./acp/adapter.js')},
  claude: {traits: () => nativeTraits(true), load: () => import('./claude/adapter.js')},
  codex: {traits: () => nativeTraits(false), load: () => import('./codex/adapter.js')},
  pi: {traits: () => nativeTraits(undefined), load: () => import('./pi/adapter.js')},
};

const searchPath = (spec: EngineSpec, env: Environment): string => spec.env.PATH ?? env.PATH ?? '/usr/bin:/bin';

/** Absolute, because a relative path would be looked up in the workspace, which must not choose what runs. */
function locate(spec: EngineSpec, env: Environment): string | undefined {
  const found = which.sync(spec.command, {path: searchPath(spec, env), nothrow: true});
  return found ? resolve(found) : undefined;
}

function notInstalled(spec: EngineSpec, env: Environment): string {
  const {id, command} = spec;
  const installer = installCommandOf(spec);
  const where = command.includes('/') ? 'is not an executable file' : `is not on the PATH (${searchPath(spec, env)})`;
  const install = installer ? `Install it with "${installer}"` : 'Install it';
  return `Engine ${id} needs ${command}, which ${where}. ${install}, or set engines.${id}.command in the config to its full path.`;
}

export const engines: Engines = {
  traits: spec => adapters[spec.protocol].traits(spec),

  missing: (spec, env) => (locate(spec, env) ? undefined : notInstalled(spec, env)),

  async version(spec, env) {
    const command = locate(spec, env);
    // An unknown program might take `--version` for a task.
    if (!command || !programOf(spec)) return undefined;
    const {askVersion} = await import('./version.js');
    return askVersion(command, spec.args, {...env, ...spec.env});
  },

  async start(launch) {
    const command = locate(launch.spec, launch.env);
    if (!command) throw new EngineFailure('engine_unavailable', notInstalled(launch.spec, launch.env));
    const {start} = await adapters[launch.spec.protocol].load();
    return start({...launch, spec: {...launch.spec, command}});
  },
};
