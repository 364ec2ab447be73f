import {resolve} from 'node:path';
import {decodeAgentCommand} from '../contract/agent/commands.js';
import type {agentMethods} from '../contract/agent/methods.js';
import type {Decoded, Result} from '../contract/methods.js';
import {Step} from '../session/step.js';
import {listEngines} from '../supervisor/engines/listing.js';
import {profileOf} from '../supervisor/profiles.js';
import {ownSigner} from '../supervisor/services.js';
import type {Request} from '../supervisor/sessions/request.js';
import type {AgentFeeds} from './agent-feeds.js';
import {Targets} from './agent-targets.js';
import {SessionWatch} from './agent-watch.js';
import type {Call, Context, Handler, Handlers} from './handler.js';

interface InSession {
  sessionId?: string;
  commandId?: string;
}

export function agentHandlers(context: Context, feeds: AgentFeeds): Handlers<typeof agentMethods> {
  const {caller, supervisor} = context;
  const {setup, conversation, queries, catalog, pool, services} = supervisor;
  const targets = new Targets();
  let watch: SessionWatch | undefined;

  const requestOf = (name: string, {commandId}: InSession, call: Call, raw: unknown): Request => ({
    caller,
    commandId,
    sent: [name, raw],
    hold: () => call.hold(),
    follow: feeds.follow,
  });

  const command =
    <P extends InSession, R>(
      name: string,
      act: (request: Request, params: P & {sessionId: string}, call: Call) => Promise<R>,
    ): Handler<P, R> =>
    (params, call, raw) =>
      targets.with(params, call, targeted => {
        const request = requestOf(name, params, call, raw);
        return supervisor.whenRecovered(request, targeted.sessionId, () => act(request, targeted, call));
      });

  const query =
    <P extends InSession, R>(read: (params: P & {sessionId: string}, call: Call) => Promise<R>): Handler<P, R> =>
    (params, call) =>
      targets.with(params, call, targeted => read(targeted, call));

  async function modelsOf(profileId: string, cwd: string): Promise<Result<'agent/models'>> {
    return {models: await catalog.models(caller, profileOf(caller, profileId).spec, cwd)};
  }

  const modelsOfSession = query(async ({sessionId, profileId}: Decoded<'agent/models'> & {sessionId: string}) => {
    const {branch, cwd} = await queries.session(sessionId);
    return modelsOf(profileId ?? branch.config.profileId, cwd);
  });

  const handlers: Handlers<typeof agentMethods> = {
    'agent/submit'(_, call, raw) {
      const {type, sessionId, commandId, payload} = decodeAgentCommand(raw);
      // A decoded payload is a special case of its short form's params.
      const shortForm = handlers[`agent/${type}`] as Handler<object, Record<string, unknown>>;
      return shortForm({...payload, ...(sessionId && {sessionId}), commandId}, call, raw);
    },
    'agent/create_session': (params, call, raw) =>
      targets.track(setup.create(requestOf('create_session', params, call, raw), params)),
    'agent/prompt': command('prompt', (request, params) => conversation.prompt(request, params)),
    'agent/steer': command('steer', (request, params) => conversation.steer(request, params)),
    'agent/follow_up': command('follow_up', (request, params) => conversation.followUp(request, params)),
    'agent/abort': command('abort', (request, params) => conversation.abort(request, params)),
    'agent/resolve_approval': command('resolve_approval', (request, params) =>
      conversation.resolveApproval(request, params),
    ),
    'agent/set_model': command('set_model', (request, params) => setup.setModel(request, params)),
    'agent/set_reasoning_effort': command('set_reasoning_effort', (request, params) =>
      setup.setEffort(request, params),
    ),
    'agent/set_profile': command('set_profile', (request, params) => setup.setProfile(request, params)),
    'agent/compact_session': command('compact_session', async (request, params, call) => {
      const ended = await conversation.compact(request, params);
      call.becomeWait();
      const result = await ended(call.signal);
      await feeds.flushed(params.sessionId);
      return result;
    }),
    'agent/fork_session': command('fork_session', (request, params) => conversation.fork(request, params)),
    'agent/switch_branch': command('switch_branch', (request, params) => conversation.switchBranch(request, params)),
    'agent/rename': command('rename', (request, params) => conversation.rename(request, params)),
    'agent/close': query(async ({sessionId}) => {
      await services.ledger.run(tx => Step.open(tx, sessionId, ownSigner(services)).requireIdle());
      await pool.release(sessionId);
      return {};
    }),

    'agent/state': query(({sessionId}) => queries.state(sessionId)),
    'agent/wait': query(async ({sessionId}, call) => {
      const state = await queries.idle(sessionId, call.signal);
      await feeds.flushed(sessionId);
      return state;
    }),
    'agent/messages': query(params => queries.messages(params)),
    'agent/records': query(params => queries.records(params)),
    'agent/tree': query(({sessionId}) => queries.tree(sessionId)),
    'agent/subscribe': query(({sessionId, afterSequence}, call) =>
      feeds.subscribe(sessionId, afterSequence === undefined ? undefined : Number(afterSequence), call),
    ),
    'agent/unsubscribe': query(async ({sessionId}) => {
      await queries.session(sessionId);
      feeds.leave(sessionId);
      return {};
    }),
    'agent/sessions'(params) {
      if (params.watch) {
        watch ??= new SessionWatch(context);
        watch.cwd = params.cwd && resolve(caller.cwd, params.cwd);
      }
      return queries.list(caller, params);
    },
    'agent/models': (params, call, raw) =>
      params.profileId !== undefined && params.sessionId === undefined
        ? modelsOf(params.profileId, caller.cwd)
        : modelsOfSession(params, call, raw),
    'engine/list': params => listEngines(services.engines, caller, params),
  };
  return handlers;
}
