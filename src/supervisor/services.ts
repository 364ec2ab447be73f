import type {Engines} from '../engines/engine.js';
import type {Ledger} from '../ledger/ledger.js';
import {type Signer, supervisorActor} from '../session/clerk.js';

/** The outside world, as the supervisor meets it. A simulation gives its own. */
export interface Services {
  readonly ledger: Ledger;
  readonly engines: Engines;
  newId(): string;
  log(line: string): void;
}

export const ownSigner = ({newId}: Services): Signer => ({actor: supervisorActor, newId});
