import {dispatchEagerly} from '../wire/eager.js';
import {loadConfig} from './config.js';
import {Daemon, thisProcess} from './daemon.js';
import {type Places, storeFolder} from './places.js';
import {askedToStop} from './signals.js';

interface ServeOptions extends Places {
  sealed?: boolean;
  sequential?: boolean;
  shared?: boolean;
  clientProcessId?: number;
}

/** Serves stdio. Resolves with the exit code. */
export async function serve(options: ServeOptions): Promise<number> {
  dispatchEagerly();
  const origin = thisProcess(loadConfig(options));
  const store = {folder: storeFolder(options), sealed: options.sealed};
  const stop = askedToStop(options.clientProcessId);
  // Sequential requests must see their runs end, so they gain nothing from a daemon that outlives them.
  if (options.shared && !options.sequential) {
    const {relay} = await import('./shared/relay.js');
    return Promise.race([relay(store, origin), stop.then(() => 0)]);
  }
  const daemon = await Promise.race([Daemon.open(store), stop]);
  void stop.then(() => daemon?.stop());
  const isClean = await daemon?.serveAlone({input: process.stdin, output: process.stdout}, origin, options.sequential);
  return options.sequential && !isClean ? 1 : 0;
}
