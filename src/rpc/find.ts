import {type findMethods, type Match, maxMatches} from '../contract/find.js';
import type {Ledger} from '../ledger/ledger.js';
import type {Context, Handlers} from './handler.js';

type Kind = Exclude<Match['kind'], 'job'>;

export function findHandlers({ledger}: Context): Handlers<typeof findMethods> {
  async function search(kinds: Kind[], id: string): Promise<Match[]> {
    const rows = await Promise.all(kinds.map(kind => ledger.row(kind, id)));
    const exact = kinds.filter((_, index) => rows[index]).map(kind => ({kind, id}));
    const found = exact.length > 0 ? exact : (await Promise.all(kinds.map(kind => endingWith(kind, id)))).flat();
    return Promise.all(found.slice(0, maxMatches).map(({kind, id}) => describe(ledger, kind, id)));
  }

  async function endingWith(kind: Kind, idSuffix: string): Promise<{kind: Kind; id: string}[]> {
    const {rows} = await ledger.rows(kind, {idSuffix, limit: maxMatches});
    return rows.map(({id}) => ({kind, id}));
  }

  return {
    async 'ledger/find'({id}) {
      const matches = await search(['task', 'session', 'approval'], id);
      // Searched alongside, an attempt that a harness named after its task would make that name ambiguous.
      return {matches: matches.length > 0 ? matches : await search(['attempt'], id)};
    },
  };
}

async function describe(ledger: Ledger, kind: Kind, id: string): Promise<Match> {
  if (kind === 'session') return {kind, id, sessionIds: [id]};
  if (kind === 'approval') return {kind, id, sessionIds: sessionsOf([(await ledger.row(kind, id))?.body])};
  if (kind === 'attempt') return {kind, id, sessionIds: sessionsOf([(await ledger.row('supervised', id))?.body])};
  const job = await ledger.row('job', id);
  if (job) return {kind: 'job', id, sessionIds: sessionsOf(job.body.lanes)};
  const attempts = await ledger.rows('attempt', {parent: id, limit: 256});
  const runs = await Promise.all(attempts.rows.map(attempt => ledger.row('supervised', attempt.id)));
  return {kind, id, sessionIds: sessionsOf(runs.map(run => run?.body))};
}

const sessionsOf = (holders: readonly ({sessionId: string} | undefined)[]): string[] => [
  ...new Set(holders.flatMap(holder => holder?.sessionId ?? [])),
];
