// Random requests. They aim at what is on disk, so that most of them apply and many of them collide.
import fc from 'fast-check';
import {edges, nextStates} from '../kernel/certifier.js';
import {envelopeOf, operator} from '../kernel/kernel.js';
import {randomStep} from '../kernel/random-commands.js';
import type {Request} from './client.js';
import type {World} from './world.js';

const kernelCommands = fc
  .sample(randomStep, {seed: 1, numRuns: 1500, unbiased: true})
  .flatMap(step => (typeof step === 'number' ? [] : [step]));

export class Commands {
  constructor(private readonly world: World) {}

  next(): Request {
    const {random} = this.world;
    const sessions = this.world.journal.bodies('session');
    if (sessions.length === 0 || random.chance(0.04)) return this.createSession();
    const session = random.pick(sessions);
    const family = random.weighted({talk: 10, approve: session.run?.pending ? 10 : 0, tend: 3, job: 1.5, kernel: 5});
    if (family === 'approve') return this.approve(session.sessionId, session.run.pending.approvalId);
    return this[family](session);
  }

  createSession(): Request {
    return this.#agent('create_session', {profileId: 'one', ...this.#settings()});
  }

  approve(sessionId: string, approvalId: string): Request {
    const decision = this.world.random.pick(['allow_once', 'allow_once', 'allow_session', 'deny']);
    return this.#agent('resolve_approval', {sessionId, approvalId, decision});
  }

  talk({sessionId, run}: any): Request {
    const {random} = this.world;
    const token = `m${this.world.serial()}`;
    const way = random.weighted({
      prompt: run ? 1 : 6,
      follow_up: 4,
      steer: run ? 3 : 0.3,
      abort: run ? 2 : 0.3,
      mail: 2,
    });
    if (way === 'abort') return this.#agent('abort', {sessionId, runId: random.pick([run?.runId, undefined])});
    if (way !== 'mail') return {...this.#agent(way, {sessionId, text: token}), token};
    const mail = {message_id: token, recipient: `session/${sessionId}`, kind: random.pick(['steer', 'note'])};
    return {...this.#kernel({type: 'send_message', ...mail, payload: token, deadline: this.#soon()}), token};
  }

  tend({sessionId, branch}: any): Request {
    const {random, journal} = this.world;
    const messageId = branch.lastMessageId ?? sessionId;
    const branchId = random.pick(journal.bodies('session_branch'))?.branchId ?? branch.branchId;
    return random.pick([
      () => this.#agent('compact_session', {sessionId, instruction: random.pick(['Be brief.', undefined])}),
      () => this.#agent('fork_session', {sessionId, [random.pick(['fromMessageId', 'beforeMessageId'])]: messageId}),
      () => this.#agent('switch_branch', {sessionId, branchId}),
      () => this.#agent('set_profile', {sessionId, profileId: random.pick(['one', 'two'])}),
      () => ({method: `agent/${random.pick(['close', 'state', 'messages'])}`, params: {sessionId}}),
      () => ({method: 'agent/wait', params: {sessionId}}),
    ])();
  }

  job(): Request {
    const {random} = this.world;
    const taskId = `job${random.below(2)}`;
    const verb = this.world.journal.rows('job').has(taskId) ? random.pick(['run', 'run', 'wait', 'cancel']) : 'run';
    if (verb !== 'run') return {method: `work/${verb}`, params: {taskId}};
    const work = {profiles: random.pick([['one'], ['one', 'two']]), rounds: 1 + random.below(2)};
    const checks = {setup: random.pick(['prepare', undefined, undefined]), gates: [{kind: 'test', command: 'check'}]};
    return {method: 'work/run', params: {taskId, prompt: 'Do the job.', ...work, ...checks, ...this.#settings()}};
  }

  kernel({run}: any): Request {
    const {random, journal} = this.world;
    const id = `k${this.world.serial()}`;
    const attempt_id = run?.attemptId ?? '1';
    const expected_version = journal.rows('attempt').get(attempt_id)?.version ?? 1;
    const way = random.weighted({any: 6, stop: 1.5, cancel: 0.5, budget: 0.5, lease: 0.5});
    if (way === 'any') return this.#meddle();
    if (way === 'stop' && !journal.rows('authority_grant').has('stops')) {
      return this.#kernel({
        type: 'grant_authority',
        authority_grant_id: 'stops',
        grantee: operator,
        action_class: 'stop',
      });
    }
    const bodies = {
      stop: {type: 'issue_command', command_id: id, kind: 'stop_attempt', targets: [attempt_id]},
      cancel: {type: 'transition_attempt', attempt_id, to: 'canceling', expected_version},
      budget: {type: 'update_budget', attempt_id, expected_version, budget: {max_wall_ms: random.below(50)}},
      lease: {type: 'acquire_lease', lease_id: id, mode: 'shared', expires_at: this.#soon()},
    };
    return this.#kernel(bodies[way]);
  }

  /** Any kernel command, often turned on a row that the supervisor is using. */
  #meddle(): Request {
    const {random, journal} = this.world;
    const {body, actor}: any = random.pick(kernelCommands);
    const field = Object.keys(body).find(name => name.endsWith('_id')) ?? '';
    const kind = field.slice(0, -3);
    const recent = [...journal.rows(kind).keys()].slice(-3);
    const id = recent.length > 0 && random.chance(0.8) ? random.pick(recent) : body[field];
    const row = journal.rows(kind).get(id);
    const aimed = {...body, ...(field && {[field]: id})};
    if (body.expected_version === 'current') aimed.expected_version = row?.version ?? 1;
    if (typeof body.to === 'number' && kind in edges) aimed.to = random.pick(nextStates(kind, row?.state));
    return this.#kernel(aimed, actor);
  }

  #settings() {
    const {random} = this.world;
    return {
      approvals: random.weighted({ask: 6, allow: 2, deny: 1}),
      approvalTimeoutMs: random.pick([20, 200, 1200]),
      budget: random.chance(0.2) ? random.pick([{max_tokens: 60}, {max_tool_calls: 1}, {max_wall_ms: 80}]) : undefined,
    };
  }

  #soon(): string | undefined {
    const {random} = this.world;
    return random.chance(0.4) ? new Date(Date.now() + random.below(150)).toISOString() : undefined;
  }

  #agent(type: string, params: object): Request {
    return {method: `agent/${type}`, params: {...params, commandId: this.world.newId()}};
  }

  #kernel(body: object, actor: object = operator): Request {
    const key = `key${this.world.serial()}`;
    return {method: 'kernel/submit', params: envelopeOf(body, {actor, command_id: key, idempotency_key: key})};
  }
}
