import {type Client, type ToolDetails, toolDetails} from '../client/index.js';
import type {View} from './view.js';

async function readDetails(client: Client, sessionId: string): Promise<Map<string, Partial<ToolDetails>>> {
  const details = new Map<string, Partial<ToolDetails>>();
  let afterSequence: string | undefined;
  do {
    const {records, hasMore} = await client.call('agent/records', {sessionId, afterSequence});
    for (const record of records) {
      if (record.type === 'tool_call_requested') details.set(record.payload.toolCallId, toolDetails(record));
    }
    afterSequence = hasMore ? records.at(-1)?.sequence : undefined;
  } while (afterSequence !== undefined);
  return details;
}

/** Shows the active branch. The records alone would not do: they hold every branch, and what was compacted away. */
export async function replay(client: Client, sessionId: string, view: View): Promise<void> {
  const details = await readDetails(client, sessionId);
  let cursor: string | undefined;
  do {
    const page = await client.call('agent/messages', {sessionId, cursor});
    for (const message of page.messages) view.showMessage(message, details);
    cursor = page.nextCursor;
  } while (cursor !== undefined);
}
