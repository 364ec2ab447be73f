import {type findMethods, type Match, maxMatches} from '../contract/find.js';
import type {Ledger} from '../ledger/ledger.js';
import type {Context, Handlers} from './handler.js';

const kinds = ['task', 'session', 'approval'] as const;
type Kind = (typeof kinds)[number];

export function findHandlers({ledger}: Context): Handlers<typeof findMethods> {
  async function search(rowsOf: (kind: Kind) => Promise<{id: string}[]>): Promise<Match[]> {
    const found = await Promise.all(kinds.map(async kind => (await rowsOf(kind)).map(({id}) => ({kind, id}))));
    const first = found.flat().slice(0, maxMatches);
    return Promise.all(first.map(({kind, id}) => describe(ledger, kind, id)));
  }

  return {
    async 'ledger/find'({id}) {
      const exact = await search(async kind => ((await ledger.row(kind, id)) ? [{id}] : []));
      if (exact.length > 0) return {matches: exact};
      return {matches: await search(async kind => (await ledger.rows(kind, {idSuffix: id, limit: maxMatches})).rows)};
    },
  };
}

async function describe(ledger: Ledger, kind: Kind, id: string): Promise<Match> {
  if (kind === 'session') return {kind, id, sessionIds: [id]};
  if (kind === 'approval') return {kind, id, sessionIds: sessionsOf([(await ledger.row(kind, id))?.body])};
  const job = await ledger.row('job', id);
  if (job) return {kind: 'job', id, sessionIds: sessionsOf(job.body.lanes)};
  const attempts = await ledger.rows('attempt', {parent: id, limit: 256});
  const runs = await Promise.all(attempts.rows.map(attempt => ledger.row('supervised', attempt.id)));
  return {kind, id, sessionIds: sessionsOf(runs.map(run => run?.body))};
}

const sessionsOf = (holders: readonly ({sessionId: string} | undefined)[]): string[] => [
  ...new Set(holders.flatMap(holder => holder?.sessionId ?? [])),
];
