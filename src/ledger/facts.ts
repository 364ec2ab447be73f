import type {LoggedEvent} from '../contract/log.js';
import {isObject} from '../contract/object.js';
import {parseStored} from '../store/row-text.js';
import type {Page, Reads} from '../store/store.js';
import type {Fact} from './ledger.js';

export const parseEvent = (text: string): LoggedEvent => parseStored(text);

export const sessionOf = (event: LoggedEvent): string | undefined =>
  event.aggregate_type === 'session' ? event.aggregate_id : undefined;

/** The address of the blob that a session fact names. */
export function contentOf({aggregate_type: type, payload}: LoggedEvent): string | undefined {
  return type === 'session' && isObject(payload) && typeof payload.content === 'string' ? payload.content : undefined;
}

export function recordOf({aggregate_type: type, payload}: LoggedEvent): number | undefined {
  return type === 'session' && isObject(payload) && typeof payload.record === 'number' ? payload.record : undefined;
}

export const lacksContent = ({event, content}: Fact): boolean =>
  content === undefined && contentOf(event) !== undefined;

/** Reads the content of those facts that lack it. */
export async function fillContent(reads: Reads, facts: readonly Fact[]): Promise<void> {
  const lacking = facts.filter(lacksContent);
  if (lacking.length === 0) return;
  const contents = await reads.contents(lacking.map(({event}) => contentOf(event) ?? ''));
  for (const fact of lacking) fact.content = contents.get(contentOf(fact.event) ?? '')?.toString();
}

export const bareFacts = ({items, hasMore}: Page<string>): {facts: Fact[]; hasMore: boolean} => ({
  facts: items.map(text => ({event: parseEvent(text)})),
  hasMore,
});

export async function withContent(reads: Reads, page: Page<string>): Promise<{facts: Fact[]; hasMore: boolean}> {
  const result = bareFacts(page);
  await fillContent(reads, result.facts);
  return result;
}
