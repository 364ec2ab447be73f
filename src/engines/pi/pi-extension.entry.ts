// Loaded into pi, which has no approvals of its own. It also takes the settings that pi would otherwise want on its
// command line, where secrets show, and forks at the end of a turn, which pi's RPC cannot.
import {denial} from '../turn.js';
import {type ExtensionSettings, names} from './names.js';

/** The part of pi's extension API that is used here. */
interface Context {
  signal?: AbortSignal;
  ui: {
    confirm(title: string, message: string, options: {signal?: AbortSignal}): Promise<boolean>;
    setStatus(key: string, text: string | undefined): void;
  };
  sessionManager: {getLeafId(): string | null};
  fork(entryId: string, options: {position: 'at'}): Promise<unknown>;
}

interface Events {
  tool_call: {toolCallId: string; toolName: string; input: unknown};
  before_agent_start: {systemPrompt: string};
  agent_end: unknown;
}

interface Pi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Context) => unknown): void;
  registerCommand(name: string, command: {handler(argument: string, context: Context): unknown}): void;
  registerMcpServer(name: string, config: object): void;
}

export default function extend(pi: Pi): void {
  let instructions: string | undefined;

  pi.on('tool_call', async ({toolCallId, toolName, input}, {ui, signal}) => {
    const allowed = await ui.confirm(names.approval, JSON.stringify({toolCallId, toolName, args: input}), {signal});
    return allowed ? undefined : {block: true, reason: denial};
  });

  pi.on('before_agent_start', ({systemPrompt}) =>
    instructions ? {systemPrompt: `${systemPrompt}\n\n${instructions}`} : undefined,
  );

  pi.on('agent_end', (_, {ui, sessionManager}) => ui.setStatus(names.anchor, sessionManager.getLeafId() ?? undefined));

  pi.registerCommand(names.configure, {
    handler(json) {
      const settings: ExtensionSettings = JSON.parse(json);
      instructions = settings.instructions;
      for (const [name, config] of Object.entries(settings.servers ?? {})) pi.registerMcpServer(name, config);
    },
  });

  pi.registerCommand(names.fork, {handler: (entryId, context) => context.fork(entryId, {position: 'at'})});
}
