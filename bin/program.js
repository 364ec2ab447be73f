// Loads the bundled program with the bytecode that the build saved, which halves the time to the first reply.
// This folder is CommonJS because Node 20 can give saved bytecode to a script, but not to a module.
const {existsSync, readFileSync, writeFileSync} = require('node:fs');
const {createRequire} = require('node:module');
const {join} = require('node:path');
const {Script} = require('node:vm');

const filename = join(__dirname, '../dist/main.cjs');
// Any other Node finds no such file, and compiles the source as usual.
const bytecode = join(__dirname, `../dist/main-${process.version}-${process.platform}-${process.arch}.cache`);

exports.compile = () => {
  // The build keeps it ASCII, which is read in a third of the time when it need not be decoded.
  const source = readFileSync(filename, 'latin1');
  const script = new Script(source, {filename, cachedData: existsSync(bytecode) ? readFileSync(bytecode) : undefined});
  return {
    run: () => script.runInThisContext()(createRequire(filename), filename),
    saveBytecode: () => writeFileSync(bytecode, script.createCachedData()),
  };
};
