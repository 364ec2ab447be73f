import {sep} from 'node:path';
import type {Claim} from './rows.js';

/** By whole segments, so that `/src` does not hold `/src-old`. Both paths are already resolved. */
export const holds = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

export function covers(granted: Claim, wanted: Claim): boolean {
  if (granted.tool !== wanted.tool || granted.exact !== wanted.exact) return false;
  return (wanted.paths ?? []).every(path => granted.paths?.some(folder => holds(folder, path)));
}

/** For the grant's row. A command line is content, so only its digest is shown. */
export const describeClaim = ({tool, exact, paths = []}: Claim): string =>
  [tool, exact, ...paths].filter(Boolean).join(' ').slice(0, 1024).toWellFormed();
