import type {ExecutionContext} from 'ava';
import {execa} from 'execa';
import {bin, type Sandbox, sandbox} from './daemon.js';

export const request = (id: unknown, method: string, params?: unknown) =>
  JSON.stringify({jsonrpc: '2.0', id, method, params});

export const lines = (...messages: string[]) => `${messages.join('\n')}\n`;

/** Runs the binary to its end with this on stdin. */
export async function piped(
  t: ExecutionContext,
  input: string | Buffer,
  args: string[] = [],
  box: Sandbox = sandbox(t),
) {
  const options = {input, cwd: box.cwd, env: box.env, extendEnv: false, reject: false, stripFinalNewline: false};
  const {stdout, stderr, exitCode} = await execa(process.execPath, [bin, ...args], options);
  return {
    stdout,
    stderr,
    exitCode,
    /** Everything but notifications. */
    get replies(): any[] {
      const messages = stdout.split('\n').flatMap(line => (line ? [JSON.parse(line)] : []));
      return messages.filter(message => !message.method);
    },
  };
}

/** A reply as `id: outcome`, where the outcome is `ok` or the string code. */
export const outcome = ({id, error}: any) => `${JSON.stringify(id)}: ${error?.data.code ?? 'ok'}`;

/** Sorted, since replies may overtake each other. */
export const outcomes = (replies: any[]) => replies.map(outcome).sort();
