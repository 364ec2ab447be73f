import {Channel} from '../channel.js';
import {type Engine, EngineFailure, type Launch} from '../engine.js';
import {isShell} from '../specs.js';
import type {Dialect} from './dialect.js';
import {AcpSession} from './session.js';

async function dialectOf({spec}: Launch): Promise<Dialect> {
  if (isShell(spec)) return {args: spec.args, literal: true, abilities: {compaction: 'none'}};
  return {args: spec.args};
}

export async function start(launch: Launch): Promise<Engine> {
  const dialect = await dialectOf(launch);
  const channel = new Channel(launch, dialect);
  const session = new AcpSession(channel, launch, dialect);
  try {
    return await channel.open(() => session.open());
  } catch (error) {
    await session.exited;
    // An engine that dies of its saved session would otherwise never run this one again.
    const mayStartAfresh = launch.from && error instanceof EngineFailure && error.code === 'engine_crashed';
    if (mayStartAfresh) return start({...launch, from: undefined});
    throw error;
  }
}
