import {type Engine, EngineFailure, type Launch} from '../engine.js';
import {isShell, programOf} from '../specs.js';
import {AcpSession} from './session.js';

async function spawnSession(launch: Launch): Promise<AcpSession> {
  const {spec} = launch;
  if (isShell(spec)) return new AcpSession(launch, {args: spec.args, commands: 'none', compaction: 'none'});
  switch (programOf(spec)) {
    case 'gemini':
      return (await import('./gemini/session.js')).spawnGemini(launch);
    case 'opencode':
      return (await import('./opencode/session.js')).spawnOpencode(launch);
    default:
      return new AcpSession(launch, {args: spec.args});
  }
}

export async function start(launch: Launch): Promise<Engine> {
  const session = await spawnSession(launch).catch((error: Error) => {
    throw new EngineFailure('engine_unavailable', `Engine ${launch.spec.id} could not be set up: ${error.message}`);
  });
  try {
    await session.open();
    return session;
  } catch (error) {
    await session.exited;
    // An engine that dies of its saved session would otherwise never run this one again.
    const mayStartAfresh = launch.from && error instanceof EngineFailure && error.code === 'engine_crashed';
    if (mayStartAfresh) return start({...launch, from: undefined});
    throw error;
  }
}
