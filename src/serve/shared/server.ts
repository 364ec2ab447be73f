import {once} from 'node:events';
import {existsSync, rmSync} from 'node:fs';
import {createServer, type Server, type Socket} from 'node:net';
import {dirname} from 'node:path';
import {protocolVersion, version} from '../../contract/daemon.js';
import {messageOf} from '../../contract/errors.js';
import {decode} from '../../contract/schema.js';
import {checkConfig} from '../config.js';
import {callerFrom, type Daemon} from '../daemon.js';
import {log} from '../log.js';
import {ensurePrivate} from './address.js';
import {greet, Hello, readGreeting, type Welcome} from './greeting.js';

const welcome: Welcome = {version, pid: process.pid};

/** Lets clients in to one daemon, and stops it once it has been idle. Only the holder of the lock may make one. */
export class SharedServer {
  #server: Server | undefined;
  #clients = 0;
  #lastUsed = performance.now();
  #isStopping = false;

  constructor(
    private readonly daemon: Daemon,
    private readonly path: string,
  ) {}

  async listen(): Promise<void> {
    this.#server?.close();
    ensurePrivate(dirname(this.path));
    rmSync(this.path, {force: true});
    // Half open, because a client whose input has ended is still owed its replies.
    this.#server = createServer({allowHalfOpen: true}, socket => void this.#serve(socket));
    await once(this.#server.listen(this.path), 'listening');
  }

  /** Resolves once the daemon has stopped. */
  async run(idleMs: number): Promise<void> {
    const timer = setInterval(() => this.#check(idleMs), Math.min(idleMs / 4, 1000));
    await this.daemon.stopping;
    this.#isStopping = true;
    clearInterval(timer);
    this.#server?.close();
    await this.daemon.stop();
  }

  #check(idleMs: number): void {
    if (this.#clients > 0 || this.daemon.supervisor.busy) this.#lastUsed = performance.now();
    if (performance.now() - this.#lastUsed >= idleMs) void this.daemon.stop();
    // Cleaners of /tmp remove old sockets, and the lock would then keep every client from starting another daemon.
    else if (!existsSync(this.path)) this.listen().catch(error => log(messageOf(error)));
  }

  async #serve(socket: Socket): Promise<void> {
    // Errors end in `close`, which the connection watches.
    socket.on('error', () => {});
    this.#clients++;
    try {
      const greeting = await readGreeting(socket);
      if (greeting !== undefined && !this.#isStopping) await this.#admit(socket, decode(Hello, greeting));
    } catch (error) {
      greet(socket, {...welcome, refusal: messageOf(error)});
    }
    socket.destroySoon();
    this.#clients--;
    this.#lastUsed = performance.now();
  }

  async #admit(socket: Socket, hello: Hello): Promise<void> {
    const {daemon} = this;
    // Unused, it makes way, and the client starts a daemon of its own version.
    if (hello.version !== version && this.#clients === 1 && !daemon.supervisor.busy) return daemon.stop();
    if (hello.protocol !== protocolVersion) {
      throw new Error('it is in use, and speaks another protocol. Let its work end, or stop it with SIGTERM.');
    }
    const caller = callerFrom({...hello, config: checkConfig(hello.config)}, true);
    greet(socket, welcome);
    const connection = daemon.connect({input: socket, output: socket}, caller);
    socket.resume();
    await Promise.race([connection.channel.ended(), connection.channel.outbox.broken]);
    // A stop lets the client hear how its runs ended first.
    await (this.#isStopping ? daemon.stop() : daemon.disconnect(connection));
  }
}
