import type {Methods} from '../contract/methods.js';
import {agentHandlers} from './agent.js';
import {AgentFeeds} from './agent-feeds.js';
import {daemonHandlers} from './daemon.js';
import {findHandlers} from './find.js';
import type {Context, Handlers} from './handler.js';
import {kernelHandlers} from './kernel.js';
import {workHandlers} from './work.js';

export function createHandlers(context: Context): Handlers<Methods> {
  const feeds = new AgentFeeds(context);
  return {
    ...agentHandlers(context, feeds),
    ...workHandlers(context, feeds),
    ...daemonHandlers(context),
    ...kernelHandlers(context),
    ...findHandlers(context),
  };
}
