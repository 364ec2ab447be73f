// What the mock model needs from each provider's wire format.
import {randomUUID} from 'node:crypto';
import type {ServerResponse} from 'node:http';

/** `input` leaves out `cached`. */
export interface Tokens {
  input: number;
  output: number;
  cached: number;
}

export interface Call {
  id?: string;
  name: string;
  input: object;
}

export interface Message {
  /** `tool` is a tool's result. */
  role: 'user' | 'assistant' | 'tool';
  text: string;
}

/** A request, in the same form whichever engine sent it. */
export interface Heard {
  model: string;
  effort?: string;
  system: string;
  messages: Message[];
  /** Base64. */
  images: string[];
  tools: string[];
}

export interface Reply {
  think(text: string): void;
  say(text: string): void;
  end(call?: Call): void;
}

export interface Format {
  path: RegExp;
  hear(body: any, path: string): Heard;
  /** The answer to a request that does not stream. */
  whole?(body: any, path: string): object | undefined;
  reply(response: ServerResponse, model: string, usage: Tokens): Reply;
  overflow(response: ServerResponse): void;
  run(command: string, tools: string[]): Call;
  write(path: string, content: string, tools: string[]): Call;
}

export const newId = (prefix: string) => `${prefix}_${randomUUID().replaceAll('-', '')}`;

/** Content is a string or a list of blocks, in every format. */
export const blocksOf = (content: any): any[] =>
  typeof content === 'string' ? [{type: 'text', text: content}] : (content ?? []);

export const textOf = (content: any): string =>
  blocksOf(content)
    .flatMap(block => block.text ?? [])
    .join('\n');

export const base64Of = (dataUrl: string) => dataUrl.slice(dataUrl.indexOf(',') + 1);

export function sendEvent(response: ServerResponse, data: Record<string, unknown>) {
  response.write(`${data.type ? `event: ${data.type}\n` : ''}data: ${JSON.stringify(data)}\n\n`);
}

export function badRequest(response: ServerResponse, error: object) {
  response.writeHead(400, {'content-type': 'application/json'}).end(JSON.stringify({type: 'error', error}));
}
