import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import {tmpdir} from 'node:os';
import {dirname, join} from 'node:path';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'rh-test-')));
process.once('exit', () => rmSync(root, {recursive: true, force: true, maxRetries: 3}));

export type Files = Record<string, string | Uint8Array>;

/** Writes files, named by their paths below `folder`. */
export function writeFiles(folder: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), {recursive: true});
    writeFileSync(join(folder, name), content);
  }
}

/** A new folder, removed when the test file ends. */
export function scratch(files: Files = {}) {
  const folder = mkdtempSync(join(root, 's'));
  writeFiles(folder, files);
  return folder;
}

/** Every file below a folder with its bytes, to show that nothing there has changed. */
export function contentsOf(folder: string) {
  const files = readdirSync(folder, {recursive: true, encoding: 'utf8'}).sort();
  const regular = files.filter(file => lstatSync(join(folder, file)).isFile());
  return Object.fromEntries(regular.map(file => [file, readFileSync(join(folder, file), 'latin1')]));
}
