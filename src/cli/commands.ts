import {type Command, Option} from 'commander';
import {approvalModes} from '../contract/config.js';
import type {Invocation, Wiring} from './invoke.js';
import {collect, parseCount, parseJson, parseSeconds} from './parse.js';

type Action<Options> = (invocation: Invocation, args: string[], options: Options) => Promise<number>;

const idHelp = 'a task, session or approval id, or a unique ending of one';

/** Adds the commands that are clients of a daemon. Each is loaded only when it is run. */
export function addCommands(program: Command, wiring: Wiring): void {
  function add<Options>(name: string, summary: string, load: () => Promise<Action<Options>>): Command {
    const command = program.command(name).description(summary).option('--json', 'print JSON');
    return command.action(async () => {
      const [{invoke}, action] = await Promise.all([import('./invoke.js'), load()]);
      const act = (invocation: Invocation) => action(invocation, command.args, command.opts() as Options);
      process.exitCode = await invoke(wiring, command.optsWithGlobals(), act);
    });
  }
  const timeout = (help: string) => new Option('--timeout <seconds>', help).argParser(parseSeconds);
  const detach = () => new Option('--detach', 'leave it to the shared daemon, and print its id');

  add('run', 'give a prompt to an engine, and print the answer', async () => (await import('./run.js')).run)
    .argument('[prompt...]', 'what to do; piped input is added to it')
    .option('-p, --profile <name>', 'a profile or engine; repeat it to run several, each in a worktree', collect)
    .option('--cwd <dir>', 'the workspace, if not this directory')
    .option('--worktree', 'work on a new branch, in a git worktree')
    .option('--base <commit>', 'where a worktree starts, if not at HEAD')
    .option('--setup <command>', 'a shell command to run once, before the first run')
    .option('--gate <command>', 'a shell command that must pass afterwards; may be repeated', collect)
    .option('--rounds <n>', 'how many runs the engine gets to pass the gates', parseCount)
    .addOption(new Option('--approvals <mode>', 'how tool calls are approved').choices(approvalModes))
    .option('--budget <json>', 'caps, such as {"max_tool_calls": 50}', parseJson)
    .option('--title <text>', 'a name for the task')
    .option('--task-id <id>', 'an id of your own; the same one again returns the task, or resumes it')
    .addOption(timeout('cancel the job after this long'))
    .addOption(detach());

  add('wait', 'wait for a task or session, and print the answer', async () => (await import('./wait.js')).wait)
    .argument('<id>', idHelp)
    .addOption(timeout('stop waiting after this long; the work goes on'));

  add('send', 'send a further message to a session', async () => (await import('./send.js')).send)
    .argument('<id>', idHelp)
    .argument('[text...]', 'the message; piped input is added to it')
    .option('--steer', 'deliver it during the current turn, not after')
    .addOption(detach());

  add('abort', "stop a task, or a session's run", async () => (await import('./control.js')).abort).argument(
    '<id>',
    idHelp,
  );

  add('approve', 'allow the tool call that is waiting', async () => (await import('./control.js')).approve)
    .argument('<id>', idHelp)
    .option('--always', 'also allow the same call for the rest of the session')
    .option('--reason <text>', 'why, for the receipt');

  add('deny', 'refuse the tool call that is waiting', async () => (await import('./control.js')).deny)
    .argument('<id>', idHelp)
    .option('--reason <text>', 'why, for the receipt');

  add('ls', 'list recent work, with what needs you first', async () => (await import('./ls.js')).ls).option(
    '-n, --limit <n>',
    'how many recent sessions to list',
    parseCount,
    20,
  );

  add('show', "print a task's timeline, with receipts, gates and spend", async () => (await import('./show.js')).show)
    .argument('<id>', idHelp)
    .option('--diff', 'print the patch of each run instead');

  add('logs', 'print the transcript of a task or session', async () => (await import('./logs.js')).logs)
    .argument('<id>', idHelp)
    .option('-f, --follow', 'go on printing: until a job ends, or for a session until interrupted');

  add('engines', 'list the engines and profiles', async () => (await import('./engines.js')).engines);

  add('call', 'call one method, and print its result as JSON', async () => (await import('./call.js')).call)
    .argument('<method>', 'a method of the protocol')
    .argument('[params]', 'a JSON object, or - to read it from stdin')
    .option('--shared', 'call the shared daemon, so that a run goes on in the background');

  add('schema', 'print the protocol as an OpenRPC document', async () => (await import('./schema.js')).schema);
}
