import type {Params, Result} from '../../contract/methods.js';
import type {Engines} from '../../engines/engine.js';
import {engineSpecs, installCommandOf} from '../../engines/specs.js';
import type {Caller} from '../caller.js';
import {withoutSecrets} from '../mcp.js';
import {environmentOf, findDefaultProfile, profilesOf} from '../profiles.js';

export async function listEngines(
  engines: Engines,
  caller: Caller,
  {versions = true}: Params<'engine/list'>,
): Promise<Result<'engine/list'>> {
  const described = Object.values(engineSpecs(caller.config.engines)).map(async spec => {
    const env = environmentOf(caller, spec);
    const missing = engines.missing(spec, env);
    const version = missing || !versions ? undefined : await engines.version(spec, env);
    return {
      id: spec.id,
      protocol: spec.protocol,
      available: !missing,
      version,
      missing,
      install: missing && installCommandOf(spec),
      native: engines.traits(spec).native,
    };
  });
  const profiles = [...profilesOf(caller.config).values()].map(({id, spec, settings}) => ({
    id,
    engine: spec.id,
    ...settings,
    mcpServers: settings.mcpServers && withoutSecrets(settings.mcpServers),
  }));
  return {engines: await Promise.all(described), profiles, defaultProfile: findDefaultProfile(caller, engines)};
}
