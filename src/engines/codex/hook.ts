// Under any approval policy, Codex runs without asking whatever an `allow` rule matches, and "don't ask again" writes
// such a rule. So commands and MCP calls pass through a hook of ours first, which asks over a private socket.
import {once} from 'node:events';
import {createRequire} from 'node:module';
import {createServer, type Socket} from 'node:net';
import {join} from 'node:path';
import {type TemporaryFolder, temporaryFolder} from '../../process/watch.js';
import {EngineFailure} from '../engine.js';
import {type Peer, RpcFailure} from '../peer.js';
import {type Fields, objects, parseObject} from '../read.js';
import {denial} from '../turn.js';

/** Longer than any approval may wait: a hook that times out lets the call through. */
const timeoutSeconds = 2 ** 22;

const notLoaded =
  'Codex did not load the hook that makes it ask before every command. Update it ("npm install -g @openai/codex"), and check that no managed policy forbids hooks.';

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export class Hook {
  decide: (call: Fields) => Promise<boolean> = async () => false;
  readonly #server = createServer({allowHalfOpen: true}, socket => this.#serve(socket));
  readonly #command: string;

  private constructor(private readonly folder: TemporaryFolder) {
    const script = createRequire(import.meta.url).resolve('#dist/codex-hook.js');
    this.#command = `${[process.execPath, script, this.#socket].map(quoted).join(' ')} || exit 2`;
  }

  static async listen(): Promise<Hook> {
    const hook = new Hook(await temporaryFolder());
    await once(hook.#server.listen(hook.#socket).unref(), 'listening');
    return hook;
  }

  /** The `-c` setting that installs it. */
  get setting(): string {
    const handler = `{type="command",command=${JSON.stringify(this.#command)},timeout=${timeoutSeconds}}`;
    return `hooks.PreToolUse=[{matcher="^(Bash|mcp__.*)$",hooks=[${handler}]}]`;
  }

  /** The thread config that trusts this hook and no other. Codex skips a hook that is not trusted. */
  async trust(peer: Peer, cwd: string): Promise<Fields> {
    const {data} = await peer.request('hooks/list', {cwds: [cwd]}).catch(error => {
      if (error instanceof RpcFailure) return {data: []};
      throw error;
    });
    const ours = objects(objects(data)[0]?.hooks).find(({command}) => command === this.#command);
    if (!ours) throw new EngineFailure('engine_unavailable', notLoaded);
    return {'hooks.state': {[String(ours.key)]: {enabled: true, trusted_hash: ours.currentHash}}};
  }

  async close(): Promise<void> {
    this.#server.close();
    await this.folder.remove();
  }

  get #socket(): string {
    return join(this.folder.path, 'hook');
  }

  #serve(socket: Socket): void {
    let json = '';
    socket.setEncoding('utf8').on('data', (chunk: string) => {
      json += chunk;
    });
    socket.on('error', () => socket.destroy());
    socket.on('end', async () => {
      const call = parseObject(json);
      socket.end(call && (await this.decide(call)) ? 'allow' : denial);
    });
  }
}
