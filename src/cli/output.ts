import {stripVTControlCharacters} from 'node:util';
import picocolors from 'picocolors';
import {safeJson} from './text.js';

export type Colours = ReturnType<typeof picocolors.createColors>;

export const isTerminal = (stream: NodeJS.WriteStream): boolean => stream.isTTY === true && process.env.TERM !== 'dumb';

// picocolors by itself asks only about stdout, and colours a pipe whenever CI is set.
export const coloursFor = (stream: NodeJS.WriteStream): Colours =>
  picocolors.createColors(isTerminal(stream) && !process.env.NO_COLOR);

// `print` hears of a failed write through its callback. Unheard, the stream's error would end the process mid-run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

/** Resolves once stdout has taken it: to false if the reader has gone, as `head` does. */
export function write(content: string | Buffer): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(content, (error?: NodeJS.ErrnoException | null) => {
      if (!error || error.code === 'EPIPE' || error.code === 'ERR_STREAM_DESTROYED') resolve(!error);
      else reject(new Error(`Could not write to stdout: ${error.message}`));
    });
  });
}

export const print = (text: string): Promise<boolean> => write(text.endsWith('\n') ? text : `${text}\n`);

export const printJson = (value: unknown): Promise<boolean> => print(safeJson(value, process.stdout.isTTY ? 2 : 0));

export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** How much text fits on a line of stdout beside other columns. Undefined in a pipe. */
export const roomBeside = (width: number): number | undefined =>
  process.stdout.columns ? Math.max(20, process.stdout.columns - width) : undefined;

/** Lines with aligned columns. */
export function table(rows: readonly (readonly string[])[]): string {
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  const pad = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map(row => row.map(pad).join('  ').trimEnd()).join('\n');
}
