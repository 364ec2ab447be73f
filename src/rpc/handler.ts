import type {DecodedOf, MethodTable, ResultOf} from '../contract/method.js';
import type {NotificationName, NotificationParams} from '../contract/methods.js';
import type {Ledger} from '../ledger/ledger.js';
import type {Caller} from '../supervisor/caller.js';
import type {Supervisor} from '../supervisor/supervisor.js';
import type {Serialised} from '../wire/exchange.js';

/** What the handlers of one connection share. */
export interface Context {
  readonly ledger: Ledger;
  readonly supervisor: Supervisor;
  readonly caller: Caller;
  /** Whether other clients may be connected to this daemon. */
  readonly shared: boolean;
  /** Written at once, in call order. Does nothing once the connection has closed. */
  notify<N extends NotificationName>(method: N, params: NotificationParams<N>): void;
  /** Undefined while the client keeps up; otherwise a promise of its catching up. */
  congestion(): Promise<void> | undefined;
  /** Awaited before an orderly close, so that a feed can deliver what it still owes. Returns the way to undo this. */
  onFlush(flush: () => Promise<void>): () => void;
  onClose(release: () => void): void;
  /** Stops the daemon as SIGTERM does. */
  stop(): void;
}

/** One request. */
export interface Call {
  /** Aborted by `$/cancelRequest`, a closed connection or shutdown, with a `cancelled` Refusal as its reason. */
  readonly signal: AbortSignal;
  /** Runs right after the reply is written, if that is a result. */
  afterReply(effect: () => void): void;
  /**
   * A command must reach `ledger.run` before its first `await`, or a later one could overtake it. One that cannot calls
   * this first: no later request starts until it calls what this returns, or settles.
   */
  hold(): () => void;
  /** Turns a command that has been committed into a wait, so that it holds back no later read. */
  becomeWait(): void;
}

/** `raw` is the params as sent, or `{}` if they were left out. Throw a Refusal to refuse. */
export type Handler<Params, Result> = (
  params: Params,
  call: Call,
  raw: unknown,
) => Result | Promise<Result | Serialised<Result>>;

/** A group of handlers is made for each connection, by `(context: Context) => Handlers<Table>`. */
export type Handlers<Table extends MethodTable> = {
  [Name in keyof Table]: Handler<DecodedOf<Table[Name]>, ResultOf<Table[Name]>>;
};
