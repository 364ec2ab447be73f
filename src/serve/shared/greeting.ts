// Each end of the socket sends one line before any JSON-RPC. Every version must be able to read every other's.
import type {Socket} from 'node:net';
import {type} from 'arktype';
import {limits} from '../../contract/limits.js';
import {type Infer, lazy} from '../../contract/schema.js';

export const Hello = lazy(() =>
  type({version: 'string', protocol: 'number', cwd: 'string', env: 'Record<string, string>', config: 'unknown'}),
);
export type Hello = Infer<typeof Hello>;

/** A daemon that is stopping sends none, and hangs up. */
export const Welcome = lazy(() => type({version: 'string', pid: 'number', 'refusal?': 'string'}));
export type Welcome = Infer<typeof Welcome>;

export function greet(socket: Socket, greeting: object): void {
  socket.write(`${JSON.stringify(greeting)}\n`);
}

/** Undefined if the other end hangs up first. Leaves the socket paused, with whatever followed still to be read. */
export async function readGreeting(socket: Socket): Promise<unknown> {
  const pieces: Buffer[] = [];
  try {
    for await (const chunk of socket.iterator({destroyOnReturn: false})) {
      const end = chunk.indexOf('\n');
      pieces.push(end < 0 ? chunk : chunk.subarray(0, end));
      if (end < 0 && socket.bytesRead <= limits.max_message_bytes) continue;
      socket.unshift(chunk.subarray(end + 1));
      return JSON.parse(Buffer.concat(pieces).toString());
    }
  } catch (error) {
    if (!socket.destroyed) throw error;
  }
  return undefined;
}
