import {join, resolve} from 'node:path';
import envPaths from 'env-paths';

/** The flags that every command takes. */
export interface Places {
  store?: string;
  config?: string;
}

const userFolders = (): {data: string; config: string} => envPaths('roundhouse', {suffix: ''});

export const storeFolder = ({store}: Places): string =>
  resolve(store ?? (process.env.ROUNDHOUSE_STORE || userFolders().data));

/** Never a file of the workspace, because a cloned repository must not choose what runs. */
export function configFile({config}: Places): {path: string; isNamed: boolean} {
  const named = config ?? (process.env.ROUNDHOUSE_CONFIG || undefined);
  return {path: resolve(named ?? join(userFolders().config, 'config.json')), isNamed: named !== undefined};
}
