import {setTimeout as sleep} from 'node:timers/promises';
import type {ModelInfo} from '../../../contract/settings.js';
import type {EngineFailure, Launch, NativeRef, TurnEnd} from '../../engine.js';
import {sortFailure} from '../../failures.js';
import {toEfforts, toModelRef} from '../../models.js';
import {RpcFailure} from '../../peer.js';
import {amount, count, type Fields, fields, objects, text} from '../../read.js';
import type {Dialect} from '../dialect.js';
import type {Offer, Opened} from '../handshake.js';
import {AcpSession} from '../session.js';
import {type Turn, withdrawn} from '../turn.js';
import {Api} from './api.js';
import {enforceAsking} from './permissions.js';
import {opencodeDialect} from './setup.js';
import {relayPermission} from './subagents.js';
import {readSessions, spentBetween} from './totals.js';

const pollMs = 250;
/** opencode would go on in silence, and sleep for as long as the provider tells it to: hours, at a usage limit. */
const maxRetries = 3;
const longestWaitMs = 60_000;

const pathOf = (session: string): string => `/session/${encodeURIComponent(session)}`;

/** What one turn has been told so far. */
interface Watch {
  turn: Turn;
  before: Fields[];
  over: boolean;
  spend?: string;
  retryAt?: number;
  relayed: Set<unknown>;
  outage?: EngineFailure;
}

/** opencode's ACP leaves out retries, subagents, forks and most tokens, so those come from its HTTP API. */
class OpencodeSession extends AcpSession {
  /** The last reading of what the session has spent. Absent if another ACP agent runs under this engine's name. */
  #totals: Fields[] | undefined;
  #watch: Watch | undefined;

  constructor(
    launch: Launch,
    dialect: Dialect,
    private readonly api: Api,
  ) {
    super(launch, dialect);
  }

  /** ACP gives the efforts of the current model only. */
  override async models(): Promise<ModelInfo[]> {
    const levels = new Map<string, string[]>();
    const {providers} = fields(this.#totals && (await this.#read('/config/providers')));
    for (const provider of objects(providers)) {
      for (const [id, model] of Object.entries(fields(provider.models))) {
        const reference = toModelRef(`${text(provider.id)}/${id}`, '');
        levels.set(JSON.stringify(reference), Object.keys(fields(fields(model).variants)));
      }
    }
    return (await super.models()).map(info => ({
      ...info,
      efforts: toEfforts(levels.get(JSON.stringify(info.model)) ?? info.efforts),
    }));
  }

  protected override async enter(offer: Offer, launch: Launch): Promise<Opened> {
    if (!/opencode/i.test(offer.name ?? '')) return super.enter(offer, launch);
    const from = launch.from?.forkAt === undefined ? launch.from : await this.#fork(launch.from).catch(() => undefined);
    const opened = await super.enter(offer, {...launch, from});
    const mode = objects(opened.reply.configOptions).find(({category}) => category === 'mode');
    await enforceAsking(this.api, pathOf(opened.session), mode?.currentValue);
    this.#totals = await readSessions(this.api, pathOf(opened.session));
    return opened;
  }

  /** Steps can outrun the poll, and a budget that is spent must stop the next call before it is allowed. */
  protected override async permit(params: Fields): Promise<object> {
    const watch = this.#watch;
    const totals = watch && (await this.#readTotals());
    if (watch?.over) return withdrawn;
    if (watch) this.#account(watch, totals);
    return super.permit(params);
  }

  protected override update(update: Fields): void {
    super.update(this.#totals && update.sessionUpdate === 'usage_update' ? {...update, cost: undefined} : update);
  }

  protected override async conclude(turn: Turn, reply: Promise<Fields>): Promise<TurnEnd> {
    if (!this.#totals) return super.conclude(turn, reply);
    const watch: Watch = {turn, before: this.#totals, over: false, relayed: new Set()};
    this.#watch = watch;
    void this.#poll(watch);
    const [outcome] = await Promise.allSettled([reply]);
    watch.over = true;
    const [last, totals] = await Promise.all([this.#lastMessage(), this.#readTotals()]);
    this.#account(watch, totals);
    if (watch.outage) throw watch.outage;
    if (outcome.status === 'fulfilled') return {...turn.outcome(outcome.value.stopReason), anchor: text(last.id)};
    const status = count(fields(fields(last.error).data).statusCode);
    throw outcome.reason instanceof RpcFailure && status
      ? sortFailure({message: outcome.reason.message, status})
      : outcome.reason;
  }

  /** It copies the messages before the one that it is given, or all of them. */
  async #fork({session, forkAt}: NativeRef): Promise<NativeRef | undefined> {
    const ids = objects(await this.api.call(`${pathOf(session)}/message`)).map(({info}) => fields(info).id);
    if (!ids.includes(forkAt)) return undefined;
    const fork = await this.api.call(`${pathOf(session)}/fork`, 'POST', {messageID: ids[ids.indexOf(forkAt) + 1]});
    const id = text(fields(fork).id);
    return id ? {session: id} : undefined;
  }

  /** What is read during a turn only adds to it, so a failed reading is no cause to fail it. */
  #read(path: string): Promise<unknown> {
    return this.api.call(path).catch(() => undefined);
  }

  #readTotals(): Promise<Fields[] | undefined> {
    return readSessions(this.api, pathOf(this.session)).catch(() => undefined);
  }

  async #lastMessage(): Promise<Fields> {
    return fields(objects(await this.#read(`${pathOf(this.session)}/message?limit=1`)).at(-1)?.info);
  }

  async #poll(watch: Watch): Promise<void> {
    for (await sleep(pollMs); !watch.over; await sleep(pollMs)) {
      const readings = [this.#readTotals(), this.#read('/session/status'), this.#read('/permission')] as const;
      const [totals, statuses, requests] = await Promise.all(readings);
      if (watch.over) return;
      this.#account(watch, totals);
      this.#noteRetry(watch, fields(fields(statuses)[this.session]));
      for (const request of objects(requests)) {
        if (request.sessionID === this.session || watch.relayed.has(request.id)) continue;
        watch.relayed.add(request.id);
        relayPermission(this.api, watch.turn, request).catch(() => {});
      }
    }
  }

  #account(watch: Watch, totals: Fields[] | undefined): void {
    this.#totals = totals ?? this.#totals;
    const spend = totals && spentBetween(watch.before, totals);
    if (!spend || JSON.stringify(spend) === watch.spend) return;
    watch.spend = JSON.stringify(spend);
    this.spent(spend.usage, spend.dollars);
  }

  #noteRetry(watch: Watch, status: Fields): void {
    const [attempt = 1, retryAtMs = 0] = [count(status.attempt), amount(status.next)];
    if (status.type !== 'retry' || retryAtMs === watch.retryAt || watch.turn.interrupted) return;
    watch.retryAt = retryAtMs;
    const delayMs = Math.max(0, Math.round(retryAtMs - Date.now()));
    if (attempt <= maxRetries && delayMs <= longestWaitMs) {
      this.launch.host.emit({type: 'retry', attempt, maxRetries, delayMs});
      return;
    }
    const message = text(status.message) ?? 'The model did not answer.';
    const code =
      status.action || sortFailure({message}).code === 'rate_limited' ? 'rate_limited' : 'provider_unavailable';
    watch.outage = sortFailure({message, code, retryAtMs});
    this.interrupt();
  }
}

export async function spawnOpencode(launch: Launch): Promise<AcpSession> {
  const api = await Api.reserve(launch.cwd);
  return new OpencodeSession(launch, await opencodeDialect(launch, api), api);
}
