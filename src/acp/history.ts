import type {ListSessionsResponse} from '@agentclientprotocol/sdk';
import {type Client, type ToolDetails, toolDetails} from '../client/index.js';
import {recordPages} from '../client/pages.js';
import type {View} from './view.js';

const pageSize = 50;
const titleLength = 80;

async function readDetails(client: Client, sessionId: string): Promise<Map<string, Partial<ToolDetails>>> {
  const details = new Map<string, Partial<ToolDetails>>();
  for await (const records of recordPages(client, sessionId)) {
    for (const record of records) {
      if (record.type === 'tool_call_requested') details.set(record.payload.toolCallId, toolDetails(record));
    }
  }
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

/** Read each time: stored as the title, these words would stay in the log after their message was pruned. */
async function openingWords(client: Client, sessionId: string): Promise<string | undefined> {
  const {messages} = await client.call('agent/messages', {sessionId, limit: 1});
  const text = messages[0]?.content.find(block => block.type === 'text')?.text;
  return text?.trim().slice(0, titleLength).replace(/\s+/g, ' ').toWellFormed();
}

export async function listSessions(client: Client, cwd?: string, cursor?: string): Promise<ListSessionsResponse> {
  const page = await client.call('agent/sessions', {cwd, cursor, limit: pageSize});
  const sessions = page.sessions.map(async ({sessionId, cwd, title, updatedAt}) => ({
    sessionId,
    cwd,
    title: title ?? (await openingWords(client, sessionId)),
    updatedAt,
  }));
  return {sessions: await Promise.all(sessions), nextCursor: page.nextCursor};
}
