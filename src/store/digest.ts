import {hash} from 'node:crypto';

export const sha256 = (content: string | Buffer): string => hash('sha256', content);

export const addressOf = (content: string | Buffer): string => `sha256:${sha256(content)}`;

/** An event's hash covers the hash before it, in hex, and its own JSON. */
export const chainHash = (previous: string, text: string): string => sha256(previous + text);
