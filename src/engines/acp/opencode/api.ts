import {once} from 'node:events';
import {type AddressInfo, createServer} from 'node:net';
import {messageOf} from '../../../contract/errors.js';
import type {Invocation} from '../../channel.js';
import {EngineFailure} from '../../engine.js';
import {serverPassword} from './password.js';

const host = '127.0.0.1';
const user = 'opencode';
const deadlineMs = 60_000;

/** opencode's HTTP API, which it always opens beside ACP. A password that only we hold closes it to others. */
export class Api {
  private constructor(
    private readonly port: number,
    private readonly directory: string,
  ) {}

  /** We choose the port, because opencode does not say which one it took. If it is taken since, opencode exits. */
  static async reserve(directory: string): Promise<Api> {
    const server = createServer().listen(0, host);
    await once(server, 'listening');
    const {port} = server.address() as AddressInfo;
    await once(server.close(), 'close');
    return new Api(port, directory);
  }

  get invocation(): Invocation {
    return {
      args: [`--hostname=${host}`, `--port=${this.port}`],
      env: {OPENCODE_SERVER_USERNAME: user, ...serverPassword},
    };
  }

  async call(path: string, method = 'GET', body?: object): Promise<unknown> {
    const url = new URL(`http://${host}:${this.port}${path}`);
    url.searchParams.set('directory', this.directory);
    try {
      const response = await fetch(url, {
        method,
        headers: {
          authorization: `Basic ${btoa(`${user}:${serverPassword.OPENCODE_SERVER_PASSWORD}`)}`,
          'content-type': 'application/json',
        },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(deadlineMs),
      });
      const answer: unknown = await response.json();
      if (!response.ok) throw new Error(`status ${response.status}`);
      return answer;
    } catch (error) {
      throw new EngineFailure('other', `opencode's own API failed on ${method} ${path}: ${messageOf(error)}`);
    }
  }
}
