import {existsSync} from 'node:fs';
import {writeFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';
import {parse} from 'jsonc-parser';
import type {Launch} from '../../engine.js';
import {fields, list, parseObject} from '../../read.js';
import {type Dialect, privateFolder, withArgument} from '../dialect.js';
import type {Api} from './api.js';
import {askByDefault} from './permissions.js';

/** The folder and its parents, up to the root of its repository. */
function foldersUp(folder: string): string[] {
  const isTop = existsSync(join(folder, '.git')) || dirname(folder) === folder;
  return isTop ? [folder] : [folder, ...foldersUp(dirname(folder))];
}

/** The workspace's notes for agents, which opencode stops reading along with the workspace's config. */
function workspaceNotes(cwd: string): string[] {
  const found = (name: string): string[] =>
    foldersUp(cwd)
      .map(folder => join(folder, name))
      .filter(existsSync);
  return ['AGENTS.md', 'CLAUDE.md'].map(found).find(files => files.length > 0) ?? [];
}

export async function opencodeDialect({spec, cwd, env, settings}: Launch, api: Api): Promise<Dialect> {
  const config = fields(parse(env.OPENCODE_CONFIG_CONTENT ?? '{}'));
  const instructions = [...list(config.instructions), ...workspaceNotes(cwd)];
  let folder: string | undefined;
  if (settings.instructions) {
    folder = await privateFolder();
    instructions.push(join(folder, 'instructions.md'));
    await writeFile(join(folder, 'instructions.md'), settings.instructions);
  }
  return {
    args: [...withArgument(spec.args, 'acp'), ...api.invocation.args],
    env: {
      ...api.invocation.env,
      // A workspace's config can name plugins and servers, which opencode would start without asking.
      OPENCODE_DISABLE_PROJECT_CONFIG: env.OPENCODE_DISABLE_PROJECT_CONFIG ?? 'true',
      OPENCODE_PERMISSION: JSON.stringify({...parseObject(env.OPENCODE_PERMISSION), ...askByDefault}),
      OPENCODE_CONFIG_CONTENT: JSON.stringify({...config, instructions}),
    },
    abilities: {instructions: true, compaction: 'bare'},
    steersByPrompt: true,
    folder,
  };
}
