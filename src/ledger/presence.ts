import {mkdir, rm} from 'node:fs/promises';
import {join} from 'node:path';
import {messageOf, Refusal} from '../contract/errors.js';
import {isLockHeld, tryLock} from '../store/locks.js';

/** Which daemons are alive. Each holds a lock on a file of its own, so a pause or a reused pid deceives nobody. */
export class Presence {
  #claim: Promise<() => Promise<void>> | undefined;

  constructor(
    private readonly folder: string,
    private readonly daemon: string,
  ) {}

  async claim(): Promise<void> {
    this.#claim = this.#lock().catch(error => {
      throw error instanceof Refusal ? error : new Refusal('storage', messageOf(error));
    });
    await this.#claim;
  }

  async isAlive(daemon: string): Promise<boolean> {
    if (daemon === this.daemon || (await isLockHeld(this.#file(daemon)))) return true;
    await rm(this.#file(daemon), {force: true});
    return false;
  }

  async release(): Promise<void> {
    const release = await this.#claim?.catch(() => undefined);
    if (!release) return;
    await release();
    await rm(this.#file(this.daemon), {force: true});
  }

  #file(daemon: string): string {
    return join(this.folder, `${encodeURIComponent(daemon)}.lock`);
  }

  async #lock(): Promise<() => Promise<void>> {
    const file = this.#file(this.daemon);
    await mkdir(this.folder, {recursive: true, mode: 0o700});
    const release = await tryLock(file);
    if (!release) throw new Refusal('storage', `${file} is locked by another process.`);
    return release;
  }
}
