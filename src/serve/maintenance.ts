// The commands that work on the store's file and need no daemon. Each loads its code when it is run.
import {pipeline} from 'node:stream/promises';
import {type Command, InvalidArgumentError, Option} from 'commander';
import {type ErrorCode, messageOf, Refusal} from '../contract/errors.js';
import type {Collected} from '../ledger/maintenance/gc.js';
import type {CollectedWorktrees} from '../supervisor/jobs/collect.js';
import {FrameSplitter, toFrame} from '../wire/frames.js';
import {log} from './log.js';
import {type Places, storeFolder} from './places.js';

type Options = Places & {json?: boolean};

const failed = 1;
const exitCodes: Partial<Record<ErrorCode, number>> = {not_found: 4, cancelled: 130};
const unitMs = {s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000};
/** An event is bounded by the 16 MiB message that caused it, with room for escapes. */
const maxLineBytes = 128 * 2 ** 20;

function parseAge(text: string): number {
  const [, count, unit] = /^(\d+(?:\.\d+)?)([smhdw])$/.exec(text === '0' ? '0s' : text) ?? [];
  if (!count) throw new InvalidArgumentError('It must be a number and one of the units s, m, h, d and w, such as 30d.');
  return Number(count) * unitMs[unit as keyof typeof unitMs];
}

function parseHash(text: string): string {
  if (!/^[\da-f]{64}$/i.test(text)) throw new InvalidArgumentError('It must be 64 hex digits, as head_hash is.');
  return text.toLowerCase();
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
const mebibytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
const print = ({json}: Options, result: object, text: string): void =>
  console.log(json ? JSON.stringify(result) : text);

async function verifyCommand(folder: string, options: Options & {head?: string}): Promise<void> {
  const {verify} = await import('../ledger/maintenance/verify.js');
  const verdict = await verify(folder, options.head);
  if (verdict.ok) {
    const {events, blobs, head_hash} = verdict;
    return print(
      options,
      verdict,
      `Verified ${counted(events, 'event')} and ${counted(blobs, 'blob')}. Head: ${head_hash}`,
    );
  }
  print(options, verdict, verdict.message);
  process.exitCode = failed;
}

async function exportCommand(folder: string, {format}: {format: 'exact' | 'gwk'}): Promise<void> {
  const {exportStore} = await import('../ledger/maintenance/export.js');
  async function* text() {
    const onDamage = (sequence: number) => log(`Event ${sequence} does not match its hash.`);
    for await (const lines of exportStore(folder, format, onDamage)) yield toFrame(lines.join('\n'));
  }
  await pipeline(text, process.stdout).catch(error => {
    // A reader such as `head` has all that it wants.
    if (error?.code !== 'EPIPE') throw error;
  });
}

async function* inputLines(): AsyncGenerator<string[]> {
  const lines: string[] = [];
  const splitter = new FrameSplitter(
    maxLineBytes,
    {
      frame: line => lines.push(line),
      fault(kind) {
        throw new Error(kind === 'size' ? 'A line of the export is over 128 MiB.' : 'The export is not UTF-8 text.');
      },
    },
    'lines',
  );
  for await (const chunk of process.stdin) {
    splitter.push(chunk);
    yield lines.splice(0);
  }
  splitter.end();
  yield lines;
}

async function importCommand(folder: string, options: Options, command: Command): Promise<void> {
  if (process.stdin.isTTY) command.error('error: pipe an export in: roundhouse import --store DIR < FILE');
  const {importStore} = await import('../ledger/maintenance/import.js');
  // Ending by the signal itself would leave the half-built store behind.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => process.stdin.destroy(new Refusal('cancelled', 'Interrupted. Nothing was imported.')));
  }
  const imported = await importStore(folder, inputLines());
  const {events, blobs, head_hash} = imported;
  print(options, imported, `Imported ${counted(events, 'event')} and ${counted(blobs, 'blob')}. Head: ${head_hash}`);
}

async function collectWorktreesOf(folder: string, ignored: boolean, dryRun: boolean): Promise<CollectedWorktrees> {
  const {openLedger} = await import('../ledger/open.js');
  const {collectWorktrees} = await import('../supervisor/jobs/collect.js');
  const ledger = await openLedger({folder});
  return collectWorktrees(ledger, {env: process.env, ignored, dryRun}).finally(() => ledger.close());
}

function gcReport(
  {blobs, uploads, before, after}: Collected,
  {removed, kept}: CollectedWorktrees,
  dryRun: boolean,
): string {
  const what = `${counted(blobs.count, 'blob')} and ${counted(uploads.count, 'lapsed upload')}`;
  const dropped = `${dryRun ? 'Would drop' : 'Dropped'} ${what} (${mebibytes(blobs.bytes + uploads.bytes)}).`;
  return [
    dryRun ? dropped : `${dropped} The store went from ${mebibytes(before)} to ${mebibytes(after)}.`,
    ...removed.map(path => `${dryRun ? 'Would remove' : 'Removed'} ${path}`),
    ...kept.map(({path, reason}) => `Kept ${path}: ${reason}`),
  ].join('\n');
}

async function gcCommand(
  folder: string,
  options: Options & {olderThan: number; dryRun?: boolean; ignored?: boolean},
): Promise<void> {
  const {collectContent} = await import('../ledger/maintenance/gc.js');
  const {olderThan: olderThanMs, dryRun = false, ignored = false} = options;
  const content = await collectContent(folder, {olderThanMs, dryRun});
  const worktrees = await collectWorktreesOf(folder, ignored, dryRun);
  print(options, {dryRun, ...content, worktrees}, gcReport(content, worktrees, dryRun));
  for (const {path, error} of worktrees.failed) log(`${path} could not be removed: ${error}`);
  if (worktrees.failed.length > 0) process.exitCode = failed;
}

function onStore<Given>(run: (folder: string, options: Given, command: Command) => Promise<void>) {
  return async (_options: unknown, command: Command): Promise<void> => {
    const options = command.optsWithGlobals<Given & Places>();
    try {
      await run(storeFolder(options), options, command);
    } catch (error) {
      log(messageOf(error));
      process.exitCode = (error instanceof Refusal && exitCodes[error.code]) || failed;
    }
  };
}

export function addMaintenance(program: Command): void {
  const json = () => new Option('--json', 'print the result as JSON');
  program
    .command('verify')
    .description("check the store's hash chain, its blobs, and its rows against a replay")
    .option('--head <hash>', 'a head_hash noted earlier, which the chain must contain', parseHash)
    .addOption(json())
    .action(onStore(verifyCommand));
  program
    .command('export')
    .description('write the log and the blobs to stdout')
    .addOption(
      new Option('--format <format>', "gwk: only the events, for GridWork's certifier")
        .choices(['exact', 'gwk'])
        .default('exact'),
    )
    .addOption(json().hideHelp())
    .action(onStore(exportCommand));
  program
    .command('import')
    .description('make a new store from an export on stdin')
    .addOption(json())
    .action(onStore(importCommand));
  program
    .command('gc')
    .description('drop old content and finished worktrees; facts and unsaved work stay')
    .addOption(
      new Option('--older-than <age>', 'keep content used within this time')
        .argParser(parseAge)
        .default(parseAge('30d'), '30d'),
    )
    .option('--ignored', 'remove a finished worktree even if it holds ignored files')
    .option('--dry-run', 'say what would go, and change nothing')
    .addOption(json())
    .action(onStore(gcCommand));
}
