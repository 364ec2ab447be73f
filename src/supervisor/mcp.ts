// An MCP server's `env` and `headers` are secrets: the store keeps their names, and only memory their values.
import {Refusal} from '../contract/errors.js';
import type {McpServer} from '../contract/settings.js';

const blank = (values: McpServer['env']): McpServer['env'] => values?.map(({name}) => ({name, value: ''}));

export const withoutSecrets = (servers: McpServer[]): McpServer[] =>
  servers.map(server => ({...server, env: blank(server.env), headers: blank(server.headers)}));

const shapeOf = ({name, command, args, url}: McpServer): string => JSON.stringify([name, command, args ?? [], url]);

/** Fills stored servers in from the first known one that runs the same thing. */
export function withSecrets(stored: McpServer[], known: McpServer[]): McpServer[] {
  return stored.map(server => {
    if (!server.env?.length && !server.headers?.length) return server;
    const whole = known.find(other => shapeOf(other) === shapeOf(server));
    if (whole) return whole;
    const remedy = 'give mcpServers again with prompt, or put the server in the profile';
    throw new Refusal(
      'invalid_request',
      `the env and headers of MCP server ${server.name} are never stored; ${remedy}`,
    );
  });
}
