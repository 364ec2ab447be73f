import {mkdir, readdir, readFile, symlink, writeFile} from 'node:fs/promises';
import {homedir} from 'node:os';
import {join, resolve} from 'node:path';
import {parse} from 'jsonc-parser';
import {adjustEffort, type Effort} from '../../../contract/settings.js';
import {temporaryFolder} from '../../../process/watch.js';
import type {Launch} from '../../engine.js';
import {fields, list} from '../../read.js';
import {type Dialect, withArgument} from '../dialect.js';

const systemFolder = process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';

const thinkingBudgets: Partial<Record<Effort, number>> = {low: 1024, medium: 8192, high: 24576};
const startupEfforts: Effort[] = ['low', 'medium', 'high'];

/**
 * An admin policy outranks what the user's and the workspace's settings allow. Without an `argsPattern`, Gemini runs
 * the commands that it takes for harmless unasked. A subagent's questions never reach an ACP client, so the first
 * would hang the turn.
 */
const policy = `[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "web_fetch"]
argsPattern = "."
decision = "ask_user"
priority = 0

[[rule]]
toolName = "*"
mcpName = "*"
decision = "ask_user"
priority = 0

[[rule]]
toolName = "invoke_agent"
decision = "deny"
priority = 0
`;

/** Gemini 3 takes a level and 2.5 a budget. Each of their models extends one of these two bases. */
function effortOverrides(effort: Effort): object[] {
  const configs = {
    'chat-base-3': {thinkingLevel: effort.toUpperCase()},
    'chat-base-2.5': {thinkingBudget: thinkingBudgets[effort]},
  };
  return Object.entries(configs).map(([model, thinkingConfig]) => ({
    match: {model},
    modelConfig: {generateContentConfig: {thinkingConfig}},
  }));
}

async function linkEntries(from: string, to: string, except: string): Promise<void> {
  await mkdir(to);
  const names = (await readdir(from)).filter(name => name !== except);
  await Promise.all(names.map(name => symlink(join(from, name), join(to, name))));
}

/**
 * Effort can be set only in a settings file, and Gemini ignores a system one that root does not own. So it gets a home
 * of links to the real one, in which only `settings.json` is a copy.
 */
async function mirrorHome(home: string, mirror: string, effort: Effort): Promise<void> {
  const [real, copy] = [join(home, '.gemini'), join(mirror, '.gemini')];
  // Sessions are kept here, and must outlast the mirror.
  await mkdir(join(real, 'tmp'), {recursive: true});
  await linkEntries(home, mirror, '.gemini');
  await linkEntries(real, copy, 'settings.json');
  const settings = fields(parse(await readFile(join(real, 'settings.json'), 'utf8').catch(() => '{}')));
  const modelConfigs = fields(settings.modelConfigs);
  const customOverrides = [...list(modelConfigs.customOverrides), ...effortOverrides(effort)];
  await writeFile(
    join(copy, 'settings.json'),
    JSON.stringify({...settings, modelConfigs: {...modelConfigs, customOverrides}}),
  );
}

/** Gemini drops our policy if the machine has one, and would then run whatever the user's settings allow. */
export async function refuseSystemPolicy(folder: string): Promise<void> {
  const names = await readdir(folder).catch(() => []);
  if (!names.some(name => name.endsWith('.toml'))) return;
  throw new Error(`the policies in ${folder} replace the one that makes it ask before it acts. Use another engine.`);
}

export async function geminiDialect({spec, cwd, env, settings}: Launch): Promise<Dialect> {
  await refuseSystemPolicy(join(systemFolder, 'policies'));
  const folder = await temporaryFolder();
  const [policyFile, mirror] = [join(folder.path, 'ask.toml'), join(folder.path, 'home')];
  const effort = settings.reasoningEffort && adjustEffort(startupEfforts, settings.reasoningEffort);
  await writeFile(policyFile, policy);
  if (effort) await mirrorHome(resolve(cwd, env.GEMINI_CLI_HOME || env.HOME || homedir()), mirror, effort);
  return {
    args: [...withArgument(spec.args, '--acp'), '--approval-mode=default', `--admin-policy=${policyFile}`],
    // Otherwise it starts itself a second time, and the first copy idles in 150 MB.
    env: {GEMINI_CLI_NO_RELAUNCH: 'true', ...(effort && {GEMINI_CLI_HOME: mirror})},
    compaction: 'none',
    provider: 'google',
    anyModel: true,
    commands: 'unlisted',
    startupEfforts,
    folder,
  };
}
