import {isUtf8} from 'node:buffer';
import {readFile, stat} from 'node:fs/promises';
import {resolve} from 'node:path';
import mime from 'mime/lite';
import {type InputBlock, maxBlocks, maxImageBytes} from '../../contract/agent/content.js';
import type {Attachment} from '../../contract/agent/methods.js';
import {messageOf, Refusal} from '../../contract/errors.js';
import {limits} from '../../contract/limits.js';
import {textBlocks} from '../../session/text.js';

const refuse = (name: string, cause: string): Refusal => new Refusal('invalid_request', `attachment ${name} ${cause}`);

interface File {
  name: string;
  mimeType: string;
  bytes: Buffer;
}

async function load(attachment: Attachment, cwd: string, room: number): Promise<File> {
  if (!('path' in attachment)) return {...attachment, bytes: Buffer.from(attachment.data, 'base64')};
  const name = attachment.path;
  const unreadable = (error: unknown): never => {
    throw refuse(name, `cannot be read: ${messageOf(error)}`);
  };
  const path = resolve(cwd, name);
  const found = await stat(path).catch(unreadable);
  if (!found.isFile()) throw refuse(name, 'is not a file');
  if (found.size > room) throw refuse(name, `takes the attachments past ${limits.max_message_bytes} bytes in all`);
  return {name, mimeType: mime.getType(path) ?? 'text/plain', bytes: await readFile(path).catch(unreadable)};
}

function toBlocks({name, mimeType: given, bytes}: File): InputBlock[] {
  const mimeType = given.toLowerCase();
  if (/^image\/(?!svg)[a-z0-9+.-]+$/.test(mimeType)) {
    const data = bytes.toString('base64');
    if (!data || data.length > maxImageBytes)
      throw refuse(name, `must be an image of 1 to ${(maxImageBytes / 4) * 3} bytes`);
    return [{type: 'image', mimeType, source: {type: 'inline_base64', data}}];
  }
  const text = new TextDecoder().decode(bytes);
  if (!isUtf8(bytes) || text.includes('\0'))
    throw refuse(name, 'is neither an image nor UTF-8 text; name its path in the prompt');
  return textBlocks(`\n<attachment name=${JSON.stringify(name)}>\n${text}\n</attachment>\n`);
}

/** An image becomes an image block, and any other file its text. */
export async function readAttachments(attachments: Attachment[], cwd: string): Promise<InputBlock[]> {
  const blocks: InputBlock[] = [];
  let room: number = limits.max_message_bytes;
  for (const attachment of attachments) {
    const file = await load(attachment, cwd, room);
    room -= file.bytes.length;
    blocks.push(...toBlocks(file));
    if (blocks.length >= maxBlocks) throw refuse(file.name, `takes the message past ${maxBlocks} blocks`);
  }
  return blocks;
}
