import {writeFile} from 'node:fs/promises';
import {join} from 'node:path';
import {parse} from 'jsonc-parser';
import type {Launch} from '../../engine.js';
import {fields, list, parseObject} from '../../read.js';
import {type Dialect, privateFolder, withArgument} from '../dialect.js';
import type {Api} from './api.js';
import {askByDefault} from './permissions.js';

/** Adds a file of instructions to the config that the user's environment may already carry. */
async function withInstructions(content: string | undefined, folder: string, instructions: string): Promise<string> {
  const file = join(folder, 'instructions.md');
  const config = fields(parse(content ?? '{}'));
  await writeFile(file, instructions);
  return JSON.stringify({...config, instructions: [...list(config.instructions), file]});
}

export async function opencodeDialect({spec, env, settings: {instructions}}: Launch, api: Api): Promise<Dialect> {
  const folder = instructions ? await privateFolder() : undefined;
  const content = env.OPENCODE_CONFIG_CONTENT;
  return {
    args: [...withArgument(spec.args, 'acp'), ...api.invocation.args],
    env: {
      ...api.invocation.env,
      OPENCODE_PERMISSION: JSON.stringify({...parseObject(env.OPENCODE_PERMISSION), ...askByDefault}),
      OPENCODE_CONFIG_CONTENT: folder && instructions ? await withInstructions(content, folder, instructions) : content,
    },
    abilities: {instructions: true, compaction: 'bare'},
    steersByPrompt: true,
    folder,
  };
}
