import type {Daemon} from './daemon.js';

/** Prompts a new session of the shell engine. Returns the params that name the session. */
export async function startShell(daemon: Daemon, text: string, approvals = 'allow') {
  const {sessionId} = await daemon.call('agent/create_session', {profileId: 'shell', approvals});
  await daemon.call('agent/prompt', {sessionId, text});
  return {sessionId};
}

/** The params of the first `agent/event` of this type. */
export const eventOf = (daemon: Daemon, type: string) => daemon.notified('agent/event', event => event.type === type);
