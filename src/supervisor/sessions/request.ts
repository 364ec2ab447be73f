import {Refusal} from '../../contract/errors.js';
import type {Decoded, MethodName} from '../../contract/methods.js';
import {isObject} from '../../contract/object.js';
import type {Transaction} from '../../ledger/ledger.js';
import type {Signer} from '../../session/clerk.js';
import type {Session} from '../../session/rows.js';
import {Step} from '../../session/step.js';
import {sha256} from '../../store/digest.js';
import type {Caller} from '../caller.js';
import {ownSigner, type Services} from '../services.js';

/** One agent command from one connection. */
export interface Request {
  caller: Caller;
  commandId?: string;
  /** The method and its params, as sent. A retry must match them. */
  sent: unknown;
  /** Keeps the connection's later requests behind this one, until what it returns is called. */
  hold(): () => void;
  /** Subscribes the connection to the session, from this sequence of the log. */
  follow(sessionId: string, after: number): void;
}

/** A method's params, once it is known which session they are for. */
export type Targeted<M extends MethodName> = Decoded<M> & {sessionId: string};

const sortedKeys = (_: string, value: unknown): unknown =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

const digestOf = (sent: unknown): string => sha256(JSON.stringify(sent, sortedKeys));

export interface Command<Result> {
  open(tx: Transaction, signer: Signer): Step;
  decide(step: Step, tx: Transaction): Result;
}

/** Commits the command with its result, or gives a retry the first result. */
export function commit<Result>(services: Services, request: Request, {open, decide}: Command<Result>): Promise<Result> {
  const {caller, commandId} = request;
  const digest = commandId && digestOf(request.sent);
  const signer = {actor: caller.actor, newId: services.newId, commandId};
  return services.ledger.run(tx => {
    const {head} = tx;
    const earlier = commandId === undefined ? undefined : tx.get('agent_command', commandId)?.body;
    if (earlier && earlier.digest !== digest) {
      throw new Refusal(
        'idempotency_conflict',
        `commandId ${commandId} was used for a different request; mint a new one`,
      );
    }
    if (earlier) {
      tx.afterCommit(() => request.follow(earlier.sessionId, head));
      return earlier.result as Result;
    }
    const step = open(tx, signer);
    tx.afterCommit(() => request.follow(step.sessionId, head));
    const result = decide(step, tx);
    if (commandId && digest) step.fact('command_answered', {commandId, digest, result});
    return result;
  });
}

/**
 * Does slow work ahead of a command, which keeps its place in line meanwhile. A failure is thrown only when the value
 * is asked for, so that a retry is still answered after the file or the engine has gone.
 */
export async function prepared<T, Result>(
  request: Pick<Request, 'hold'>,
  prepare: () => Promise<T>,
  proceed: (value: () => T) => Promise<Result>,
): Promise<Result> {
  const release = request.hold();
  const value = await prepare().then(
    result => (): T => result,
    error => (): T => {
      throw error;
    },
  );
  const committed = proceed(value);
  release();
  return committed;
}

export function commitTo<Result>(
  services: Services,
  request: Request,
  sessionId: string,
  decide: Command<Result>['decide'],
): Promise<Result> {
  return commit(services, request, {open: (tx, signer) => Step.open(tx, sessionId, signer), decide});
}

/** The session as every command given so far has left it. */
export const sessionNow = (services: Services, sessionId: string): Promise<Session> =>
  services.ledger.run(tx => Step.open(tx, sessionId, ownSigner(services)).session);
