import type {AgentRecord} from '../contract/agent/records.js';
import type {Client} from './client.js';

/** A session's records, a page at a time. */
export async function* recordPages(
  client: Client,
  sessionId: string,
  afterSequence?: string,
): AsyncGenerator<AgentRecord[]> {
  for (let cursor = afterSequence, more = true; more; ) {
    const {records, hasMore} = await client.call('agent/records', {sessionId, afterSequence: cursor});
    if (records.length > 0) yield records;
    cursor = records.at(-1)?.sequence;
    more = hasMore;
  }
}
