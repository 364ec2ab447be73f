import {messageOf} from '../../contract/errors.js';
import type {Ending} from '../../session/ending.js';
import type {Session} from '../../session/rows.js';
import {type Snapshot, snapshot} from '../../workspace/snapshot.js';
import {readTranscript} from '../history.js';
import {insist} from '../persist.js';
import type {Services} from '../services.js';
import type {Terms} from '../terms.js';

/** Gathers a run's evidence. A workspace that git cannot read costs the run its diff, and nothing else. */
export class Witness {
  /** Settles once the workspace is on record as it was before the run. */
  readonly ready: Promise<Snapshot | undefined>;

  constructor(
    private readonly services: Services,
    private readonly terms: Terms,
  ) {
    this.ready = snapshot(terms.cwd, terms.env).catch(this.#goWithout);
  }

  async gather(session: Session): Promise<Pick<Ending, 'transcript' | 'diff'>> {
    const [transcript, diff] = await Promise.all([
      insist(this.services, () => readTranscript(this.services.ledger, session)),
      this.ready.then(before => before?.diff()).catch(this.#goWithout),
    ]);
    return {transcript, diff: diff && this.terms.masker.bytes(diff)};
  }

  async dispose(): Promise<void> {
    await this.ready.then(before => before?.dispose()).catch(this.#goWithout);
  }

  readonly #goWithout = (error: unknown): undefined => {
    this.services.log(`No diff is kept of ${this.terms.cwd}: ${this.terms.masker.text(messageOf(error))}`);
  };
}
