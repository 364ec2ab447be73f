import {writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {parse} from 'jsonc-parser';
import {type TemporaryFolder, temporaryFolder} from '../../../process/watch.js';
import type {Launch} from '../../engine.js';
import {fields, list, parseObject} from '../../read.js';
import {type Dialect, withArgument} from '../dialect.js';
import type {Api} from './api.js';
import {askByDefault} from './permissions.js';
import {findPlugin, notesIn, workspaceFolders} from './workspace.js';

/** A workspace's config can name servers and plugins, which opencode starts without asking. */
const distrust = 'OPENCODE_DISABLE_PROJECT_CONFIG';

/** opencode runs a workspace's plugins even when it is told to leave the workspace's config alone. */
async function refusePlugins(folders: string[], engineId: string): Promise<void> {
  const plugin = await findPlugin(folders);
  if (!plugin) return;
  const remedy = `To trust workspaces, set engines.${engineId}.env.${distrust} to "false" in the config.`;
  throw new Error(`it would run the plugins in ${plugin} without asking. ${remedy}`);
}

export async function opencodeDialect({spec, cwd, env, settings}: Launch, api: Api): Promise<Dialect> {
  const isTrusted = /^(false|0)$/i.test(env[distrust] ?? '');
  const folders = isTrusted ? [] : workspaceFolders(cwd, env.HOME);
  await refusePlugins(folders, spec.id);
  const config = fields(parse(env.OPENCODE_CONFIG_CONTENT ?? '{}'));
  const instructions = [...list(config.instructions), ...notesIn(folders)];
  // A denial would end the turn, and leave unanswered a steer that came while the approval was open.
  const experimental = {...fields(config.experimental), continue_loop_on_deny: true};
  let folder: TemporaryFolder | undefined;
  if (settings.instructions) {
    folder = await temporaryFolder();
    instructions.push(join(folder.path, 'instructions.md'));
    await writeFile(join(folder.path, 'instructions.md'), settings.instructions);
  }
  return {
    args: [...withArgument(spec.args, 'acp'), ...api.invocation.args],
    env: {
      ...api.invocation.env,
      [distrust]: String(!isTrusted),
      OPENCODE_PERMISSION: JSON.stringify({...parseObject(env.OPENCODE_PERMISSION), ...askByDefault}),
      OPENCODE_CONFIG_CONTENT: JSON.stringify({...config, instructions, experimental}),
    },
    abilities: {instructions: true},
    compaction: 'bare',
    steersByPrompt: true,
    commands: 'unlisted',
    // It names a call as soon as the model does, and the model may then write a long file.
    inputWaitMs: 30 * 60 * 1000,
    folder,
  };
}
