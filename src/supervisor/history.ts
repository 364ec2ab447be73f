// Reading a session's messages back from the ledger, a page at a time.
import type {Message} from '../contract/agent/content.js';
import type {Fact, Ledger} from '../ledger/ledger.js';
import {clipSpans} from '../session/branches.js';
import {asSessionFact} from '../session/facts.js';
import type {Session, Span} from '../session/rows.js';
import {messageIn} from '../session/views/content.js';
import {Seed} from '../session/views/seed.js';
import {Transcript} from '../session/views/transcript.js';

const types = ['message_committed', 'session_compacted'];
const pageLength = 1024;

export const recordOf = (fact: Fact): number => asSessionFact(fact.event).payload.record ?? 0;

/** The message facts within the spans. */
export async function* messageFacts(
  ledger: Ledger,
  sessionId: string,
  spans: Span[],
  limit = pageLength,
): AsyncGenerator<{fact: Fact; message: Message}> {
  for (const [first, toRecord] of spans) {
    for (let fromRecord = first, more = true; more; ) {
      const {facts, hasMore} = await ledger.facts(sessionId, {fromRecord, toRecord, types, limit});
      for (const fact of facts) {
        const message = messageIn(fact);
        if (message) yield {fact, message};
        fromRecord = recordOf(fact) + 1;
      }
      more = hasMore;
    }
  }
}

/** The active branch between two records, as text for an engine that has not heard it. */
export async function readSeed(ledger: Ledger, session: Session, from: number, before: number): Promise<string> {
  const {spans, contextFrom} = session.branch;
  const read = async (start: number): Promise<Seed> => {
    let seed = new Seed();
    for await (const {fact, message} of messageFacts(ledger, session.sessionId, clipSpans(spans, start, before - 1))) {
      const {event_type: type, payload} = asSessionFact(fact.event);
      if (type !== 'session_compacted') seed.add(message);
      // A summary that the engine kept to itself stands for nothing, so the messages behind it are needed after all.
      else if (payload.opaque && payload.record === start) return read(0);
      else if (!payload.opaque) {
        seed = new Seed();
        seed.add(message);
      }
    }
    return seed;
  };
  return String(await read(Math.max(from, contextFrom)));
}

/** The evidence of the session's run so far. */
export async function readTranscript(ledger: Ledger, {sessionId, run, records}: Session): Promise<string> {
  const transcript = new Transcript(sessionId);
  for await (const {fact, message} of messageFacts(ledger, sessionId, [[run?.firstRecord ?? records, records]])) {
    if (!transcript.add(message, recordOf(fact))) break;
  }
  return String(transcript);
}

export async function readContents(ledger: Ledger, addresses: string[]): Promise<Map<string, string | undefined>> {
  return new Map(await Promise.all(addresses.map(async address => [address, await ledger.text(address)] as const)));
}
