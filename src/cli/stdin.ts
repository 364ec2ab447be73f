import {addAbortSignal} from 'node:stream';
import {maxTextBlockBytes} from '../contract/agent/values.js';
import {usageError} from './exit.js';
import {note} from './output.js';

const patienceMs = 3000;

export async function readStdin(maxBytes: number, signal: AbortSignal): Promise<string> {
  const hint = setTimeout(note, patienceMs, 'Waiting for stdin to end. If there is no input, add < /dev/null.');
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(signal, process.stdin)) {
      clearTimeout(hint);
      size += chunk.length;
      if (size > maxBytes) throw usageError(`The input is over the limit of ${maxBytes} bytes.`);
      chunks.push(chunk);
    }
  } finally {
    clearTimeout(hint);
  }
  try {
    return new TextDecoder('utf-8', {fatal: true}).decode(Buffer.concat(chunks));
  } catch {
    throw usageError('The input is not UTF-8 text.');
  }
}

/** The words of the command line, then a blank line and whatever is piped in. A lone `-` stands for no words. */
export async function readPrompt(words: readonly string[], signal: AbortSignal): Promise<string> {
  const given = words.join(' ');
  const piped = process.stdin.isTTY ? '' : await readStdin(maxTextBlockBytes, signal);
  const prompt = [given === '-' ? '' : given, piped].filter(part => part.trim()).join('\n\n');
  if (!prompt) throw usageError('There is no prompt. Give it as an argument, or pipe it in.');
  return prompt;
}
