// How Claude Code is started so that it asks first, and does nothing outside a run.
import type {McpServer} from '../../contract/settings.js';
import type {Invocation} from '../channel.js';
import {byName} from '../convert.js';
import type {Launch} from '../engine.js';

/** They ask a question that nobody is there to answer, or start turns that no run owns. */
const withheldTools = 'AskUserQuestion,EnterPlanMode,ExitPlanMode,CronCreate,ScheduleWakeup';

/** The longest wait that a timer can hold, as an approval may. */
const hookTimeoutSeconds = 2_147_483;

export const hooks = {
  PreToolUse: [{hookCallbackIds: ['approve'], timeout: hookTimeoutSeconds}],
  PostCompact: [{hookCallbackIds: ['summary']}],
};

export function invocation({spec, cwd, from}: Launch, session: string): Invocation {
  const fork = from?.forkAt ? ['--fork-session', `--resume-session-at=${from.forkAt}`] : [];
  const args = [
    ...spec.args,
    ...['--print', '--input-format=stream-json', '--output-format=stream-json', '--verbose'],
    ...['--include-partial-messages', '--permission-prompt-tool=stdio', '--permission-mode=default'],
    `--disallowedTools=${withheldTools}`,
    // With --print there is no trust prompt, and the hooks and MCP servers that a repository names would run unasked.
    // Leaving out its settings leaves out its CLAUDE.md too, which --add-dir brings back.
    ...(spec.args.some(arg => arg.startsWith('--setting-sources'))
      ? []
      : ['--setting-sources=user', `--add-dir=${cwd}`]),
    ...(from ? [`--resume=${from.session}`, ...fork] : []),
    ...(session === from?.session ? [] : [`--session-id=${session}`]),
  ];
  return {args, env: {CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1', CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1'}};
}

export const serverConfigs = (servers: McpServer[]): object =>
  Object.fromEntries(
    servers.map(({name, type, command, args, env, url, headers}) => [
      name,
      url ? {type: type === 'sse' ? type : 'http', url, headers: byName(headers)} : {command, args, env: byName(env)},
    ]),
  );
