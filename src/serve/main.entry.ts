import {isatty} from 'node:tty';
import {Command, InvalidArgumentError, Option} from 'commander';
import {version} from '../contract/daemon.js';
import {exitWithError} from './log.js';
import {storeFolder} from './places.js';
import {serve} from './serve.js';

const usageError = 2;

function parsePid(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a process id.');
  return Number(text);
}

function parsePath(text: string): string {
  if (!text) throw new InvalidArgumentError('It must not be empty.');
  return text;
}

const program = new Command('roundhouse')
  .description('One protocol for every coding-agent engine, with a ledger of what each was asked, allowed and did.')
  .version(version)
  .option('--store <dir>', 'the store (default: $ROUNDHOUSE_STORE, or your data folder)', parsePath)
  .option(
    '--config <file>',
    'the config (default: $ROUNDHOUSE_CONFIG, or config.json in your config folder)',
    parsePath,
  )
  // So that it may also stand before a command's name. Each command that prints lists it in its own help.
  .addOption(new Option('--json').hideHelp())
  .configureHelp({showGlobalOptions: true})
  .exitOverride(({exitCode}) => process.exit(exitCode === 0 ? 0 : usageError));

program
  .command('serve')
  .description('speak JSON-RPC on stdin and stdout (the default when stdin is not a terminal)')
  .option('--sealed', 'leave a new store sealed, until activate_kernel')
  .option('--sequential', 'finish each request and its run before reading the next; exit 1 if any fails')
  .option('--shared', "connect to the store's background daemon, starting it if need be")
  .option('--clientProcessId <pid>', 'stop when this process ends', parsePid)
  .addOption(new Option('--stdio').hideHelp())
  .action(async (_options, command: Command) => process.exit(await serve(command.optsWithGlobals())));

program
  .command('background', {hidden: true})
  .option('--sealed')
  .action(async ({sealed}: {sealed?: boolean}) => {
    const {serveInBackground} = await import('./shared/background.js');
    await serveInBackground({folder: storeFolder(program.opts()), sealed});
    process.exit();
  });

program
  .command('acp')
  .description('be an ACP agent on stdin and stdout, for any ACP editor')
  .option('-p, --profile <id>', 'the profile of new sessions')
  .action(async (_options, command: Command) => (await import('../acp/serve.js')).serveAcp(command.optsWithGlobals()));

async function addOtherCommands(): Promise<void> {
  const {addCommands} = await import('../cli/commands.js');
  addCommands(program, {connect: async options => (await import('./link.js')).connect(options)});
  (await import('./maintenance.js')).addMaintenance(program);
}

async function main(args: string[]): Promise<void> {
  const {operands, unknown} = program.parseOptions(args);
  const wantsHelp = unknown.includes('--help') || unknown.includes('-h');
  const isImplied = operands.length === 0 && !wantsHelp && !isatty(0);
  // The other commands would only slow the daemon's start.
  if (!isImplied && operands[0] !== 'serve' && operands[0] !== 'background') await addOtherCommands();
  await program.parseAsync(isImplied ? ['serve', ...args] : args, {from: 'user'});
}

main(process.argv.slice(2)).catch(exitWithError);
