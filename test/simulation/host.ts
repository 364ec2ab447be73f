// One daemon: the real ledger, supervisor and connections, on the simulated disk and engines.
import type {Config} from '../../src/contract/config.js';
import type {Ledger} from '../../src/ledger/ledger.js';
import {openLedger} from '../../src/ledger/open.js';
import {Connection} from '../../src/rpc/connection.js';
import type {Caller} from '../../src/supervisor/caller.js';
import {Supervisor} from '../../src/supervisor/supervisor.js';
import {Client} from './client.js';
import type {Disk} from './disk.js';
import {simulatedEngines} from './engines.js';
import {Process} from './scheduler.js';
import type {World} from './world.js';

const engine = {protocol: 'acp', command: 'simulated'} as const;
/** Any other line in the log tells of a fault in the daemon. */
const expectedLog = /database or disk is full|disk I\/O error|^No lock/;

export class Host {
  readonly process: Process;
  readonly clients: Client[] = [];
  isStopping = false;
  readonly #connections: Connection[] = [];
  readonly #engines;
  #serving: {ledger: Ledger; supervisor: Supervisor} | undefined;

  constructor(
    private readonly world: World,
    private readonly disk: Disk,
  ) {
    this.process = new Process(`d${world.processes.size + 1}`);
    this.#engines = simulatedEngines(world);
    world.processes.set(this.process.name, this.process);
    this.#begin(() => this.#start());
  }

  get isServing(): boolean {
    return this.process.isAlive && this.clients.length > 0 && !this.isStopping;
  }

  get isAtRest(): boolean {
    if (!this.process.isAlive) return true;
    return this.isServing && !this.#serving?.supervisor.busy && this.clients.every(client => client.isAnswered);
  }

  crash(how: string): void {
    this.world.note(how);
    this.process.isAlive = false;
  }

  /** As on SIGTERM, but with no deadline, so that a stop which would hang is seen to. */
  stop(): void {
    this.isStopping = true;
    this.#begin(async () => {
      const {ledger, supervisor} = this.#serving!;
      this.world.note('orderly stop');
      for (const connection of this.#connections) connection.halt();
      await supervisor.stop();
      await Promise.all(this.#connections.map(connection => connection.close('Stopping.')));
      await ledger.close();
      this.world.demand(this.#engines.running.size === 0, 'no engine outlives its daemon', this.process.name);
      this.process.isAlive = false;
    });
  }

  #begin(work: () => Promise<void>): void {
    this.world.scheduler.after(0, () => void work(), this.process);
  }

  async #start(): Promise<void> {
    const {world, process} = this;
    const store = this.disk.mount(process, how => this.crash(how));
    const ledger = await openLedger({folder: world.folder, daemon: process.name, store}).catch(error => {
      world.demand(expectedLog.test(error.message), 'a daemon starts', error.message);
      process.isAlive = false;
    });
    if (!ledger) return;
    const log = (line: string) => world.demand(expectedLog.test(line), 'a daemon logs no fault of its own', line);
    const supervisor = new Supervisor({ledger, log, engines: this.#engines, newId: world.newId});
    this.#serving = {ledger, supervisor};
    await supervisor.recover();
    const config: Config = {
      engines: {one: engine, two: engine},
      maxEngines: world.random.pick([1, 2, 8]),
      engineIdleMs: world.random.pick([0, 40, 60_000]),
    };
    for (let count = 1 + world.random.below(2); count > 0; count--) {
      const attended = world.random.chance(0.9);
      const actor = {kind: 'operator', id: 'op'};
      const caller: Caller = {cwd: world.folder, env: {}, config, actor, project: 'default', attended};
      const submit = supervisor.submit.bind(supervisor);
      const client = new Client(world, process);
      const host = {ledger, supervisor, caller, shared: true, submit, stop: () => this.stop()};
      this.#connections.push(new Connection(client.streams, host, {log}));
      this.clients.push(client);
    }
  }
}
