import {once} from 'node:events';
import type {Readable} from 'node:stream';
import type {ExecutionContext} from 'ava';
import {execa} from 'execa';
import {bin, type Options, sandbox} from '../support/daemon.js';
import {fakeEngine} from '../support/fake.js';

const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** Gives the way to wait until the stream has shown something, at any time. */
export function watchText(stream: Readable) {
  let text = '';
  const ended = once(stream, 'end').then(() => true);
  stream.on('data', chunk => {
    text += chunk;
  });
  return async (pattern: RegExp) => {
    while (!pattern.test(text)) {
      if (await Promise.race([once(stream, 'data').then(() => false), ended]))
        throw new Error(`No ${pattern} in: ${text}`);
    }
    return pattern.exec(text)!;
  };
}

/** The real binary in a sandbox whose default profile is the scripted engine. */
export function commandLine(t: ExecutionContext, {config, ...options}: Options & {config?: object} = {}) {
  const box = sandbox(t, {
    ...options,
    config: {defaultProfile: 'fake', engines: {fake: fakeEngine(), other: fakeEngine()}, ...config},
  });
  const common = {cwd: box.cwd, env: box.env, extendEnv: false, reject: false, stripFinalNewline: false} as const;
  const piped = (input: string | Buffer, ...args: string[]) => {
    const child = execa(process.execPath, [bin, ...args], {...common, input});
    t.teardown(() => child.kill('SIGKILL'));
    return child;
  };
  const cli = (...args: string[]) => piped('', ...args);

  return {
    box,
    cli,
    piped,
    json: async (...args: string[]) => JSON.parse((await cli(...args, '--json')).stdout),
    /** Starts a job in the shared daemon, which is stopped when the test ends. Returns its task id. */
    async detached(...args: string[]) {
      t.teardown(() => execa(process.execPath, [bin, 'call', 'daemon/stop'], common));
      return (await cli('run', '--detach', ...args)).stdout.trim();
    },
    /** Runs on a pseudo-terminal, after the shell text `before`. `stdin` is the keyboard and `stdout` the screen. */
    terminal(args: string[], before = 'exec') {
      const line = `${before} ${[process.execPath, bin, ...args].map(quoted).join(' ')}`;
      const flags = process.platform === 'linux' ? ['-qefc', line, '/dev/null'] : ['-q', '/dev/null', 'sh', '-c', line];
      const child = execa('script', flags, {...common, env: {...box.env, TERM: 'xterm'}});
      t.teardown(() => child.kill('SIGKILL'));
      return {child, shows: watchText(child.stdout)};
    },
  };
}
