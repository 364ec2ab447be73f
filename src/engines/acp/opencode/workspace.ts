// What opencode would take from a workspace.
import {existsSync} from 'node:fs';
import {readdir, readFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {parse} from 'jsonc-parser';
import {fields, list} from '../../read.js';

const pluginFolders = ['.opencode/plugin', '.opencode/plugins'];
const configFiles = ['opencode.json', 'opencode.jsonc', '.opencode/opencode.json', '.opencode/opencode.jsonc'];

/** The folder and its parents, up to the root of its repository. The home folder is the user's own. */
export function workspaceFolders(folder: string, home: string | undefined): string[] {
  if (folder === home) return [];
  const isTop = existsSync(join(folder, '.git')) || dirname(folder) === folder;
  return isTop ? [folder] : [folder, ...workspaceFolders(dirname(folder), home)];
}

const within = (folders: string[], names: string[]): string[] =>
  folders.flatMap(folder => names.map(name => join(folder, name))).filter(existsSync);

/** The notes for agents, which opencode stops reading along with the workspace's config. */
export const notesIn = (folders: string[]): string[] =>
  ['AGENTS.md', 'CLAUDE.md'].map(name => within(folders, [name])).find(files => files.length > 0) ?? [];

/** The first folder or config file that holds or names a plugin. */
export async function findPlugin(folders: string[]): Promise<string | undefined> {
  for (const folder of within(folders, pluginFolders)) {
    if ((await readdir(folder)).some(name => /\.[jt]s$/.test(name))) return folder;
  }
  for (const file of within(folders, configFiles)) {
    const {plugin, plugins} = fields(parse(await readFile(file, 'utf8')));
    if (list(plugin).length + list(plugins).length > 0) return file;
  }
  return undefined;
}
