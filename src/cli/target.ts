import {type Client, RoundhouseError, type SessionState} from '../client/index.js';
import type {Match} from '../contract/find.js';
import {usageError} from './exit.js';

/** What an id, or the ending of one, names. */
export async function findTarget(client: Client, id = ''): Promise<Match> {
  const {matches} = await client.call('ledger/find', {id});
  const [match] = matches;
  if (!match) throw new RoundhouseError('not_found', `No task, session or approval has an id that ends with "${id}".`);
  if (matches.length === 1) return match;
  throw usageError(
    `"${id}" is ambiguous. Give more of the id:${matches.map(each => `\n  ${each.kind} ${each.id}`).join('')}`,
  );
}

export function onlySession({kind, id, sessionIds}: Match): string {
  const [sessionId] = sessionIds;
  if (!sessionId) throw new RoundhouseError('not_found', `No session has run ${kind} ${id}.`);
  if (sessionIds.length > 1) throw usageError(`Task ${id} has several sessions. Name one: ${sessionIds.join(', ')}`);
  return sessionId;
}

export const statesOf = (client: Client, sessionIds: readonly string[]): Promise<SessionState[]> =>
  Promise.all(sessionIds.map(sessionId => client.call('agent/state', {sessionId})));

/** For `catch`: turns `not_found` into undefined. */
export function unlessMissing(error: unknown): undefined {
  if (error instanceof RoundhouseError && error.code === 'not_found') return undefined;
  throw error;
}
