// What a tool call would really touch, for policy and for grants.
import {readlink, realpath} from 'node:fs/promises';
import {basename, dirname, isAbsolute, join, resolve, sep} from 'node:path';
import {homeRelative} from '../../engines/convert.js';
import type {ToolCall} from '../../engines/engine.js';
import {holds} from '../../session/claims.js';
import type {Claim} from '../../session/rows.js';
import {addressOf} from '../../store/digest.js';
import type {Terms} from '../terms.js';

const maxLinks = 40;
/** Past this many, a grant covers only the very same call. */
const maxPaths = 64;

const below = (folder: string, path: string): string => (isAbsolute(path) ? path : folder + sep + path);

/** Follows links as the system would, also to a file that does not exist yet. */
async function follow(path: string, linksLeft = maxLinks): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const place = join(await follow(dirname(path), linksLeft), basename(path));
  const target = linksLeft > 0 ? await readlink(place).catch(() => undefined) : undefined;
  return target === undefined ? place : follow(below(dirname(place), target), linksLeft - 1);
}

/** Engines differ on whether `link/..` is tidied before or after the link is followed, so both readings count. */
async function pathsOf(locations: string[], {cwd, env}: Terms): Promise<string[]> {
  const given = locations.map(path => below(cwd, homeRelative(path, env.HOME)));
  const readings = new Set(given.flatMap(path => [path, resolve(path)]));
  return [...new Set(await Promise.all([...readings].map(path => follow(path))))];
}

export async function reachOf(call: ToolCall, terms: Terms): Promise<{claim: Claim; readsInside: boolean}> {
  const {kind, name, title, command, input} = call;
  const workspace = await follow(terms.cwd);
  if (command !== undefined) {
    // The same words do something else in another folder.
    const folders = [input.cwd, input.workdir, input.dir_path].filter(folder => typeof folder === 'string');
    const elsewhere = (await pathsOf(folders, terms)).filter(folder => folder !== workspace);
    return {claim: {tool: 'execute', exact: addressOf(JSON.stringify([command, elsewhere]))}, readsInside: false};
  }
  const paths = await pathsOf([...call.locations, ...call.diffs.map(diff => diff.path)], terms);
  const reads = kind === 'read' || kind === 'search';
  const readsInside = reads && paths.length > 0 && paths.every(path => holds(workspace, path));
  const isByPath = (reads || kind === 'edit' || kind === 'delete' || kind === 'move') && paths.length > 0;
  if (isByPath && paths.length <= maxPaths) {
    return {claim: {tool: kind, paths: paths.map(terms.masker.text)}, readsInside};
  }
  return {claim: {tool: kind, exact: addressOf(JSON.stringify([name, title, input, paths]))}, readsInside};
}
