import {readFileSync} from 'node:fs';
import {type JSONVisitor, parse, printParseErrorCode, visit} from 'jsonc-parser';
import {type Config, configSchema} from '../contract/config.js';
import {messageOf} from '../contract/errors.js';
import {isObject} from '../contract/object.js';
import {decode} from '../contract/schema.js';
import {ProfileId} from '../contract/settings.js';
import {engineIds} from '../engines/specs.js';
import {configFile, type Places} from './places.js';

function parseConfig(text: string): unknown {
  const options = {allowTrailingComma: true, allowEmptyContent: true};
  const seen = new Set<string>();
  const fail = (line: number, column: number, cause: string): never => {
    throw new Error(`line ${line + 1}, column ${column + 1}: ${cause}`);
  };
  const visitor: JSONVisitor = {
    onError(code, _offset, _length, line, column) {
      const words = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&');
      fail(line, column, words.toLowerCase());
    },
    // The parser would keep the last, and silently drop a whole `profiles` block.
    onObjectProperty(key, _offset, _length, line, column, parents) {
      const path = JSON.stringify([...parents(), key]);
      if (seen.has(path)) fail(line, column, `the key ${JSON.stringify(key)} is repeated`);
      seen.add(path);
    },
  };
  visit(text, visitor, options);
  return parse(text, [], options) ?? {};
}

function checkNames({engines = {}, profiles = {}, defaultProfile}: Config): void {
  // The schema lets an array pass for a record.
  for (const [key, entries] of Object.entries({engines, profiles})) {
    if (Array.isArray(entries)) throw new Error(`${key} must be an object, with a key for each name`);
  }
  const misnamed = Object.keys(profiles).find(name => !ProfileId().allows(name));
  if (misnamed !== undefined) {
    throw new Error(`the profile name ${JSON.stringify(misnamed)} must start with a-z, and hold only a-z 0-9 _ . / -`);
  }
  const ids = engineIds(engines);
  for (const [name, {engine}] of Object.entries(profiles)) checkOneOf(`profiles.${name}.engine`, engine, ids);
  if (defaultProfile) checkOneOf('defaultProfile', defaultProfile, [...Object.keys(profiles), ...ids]);
}

function checkOneOf(field: string, name: string, known: string[]): void {
  if (!known.includes(name)) throw new Error(`${field} is "${name}", but must be one of ${known.join(', ')}`);
}

export function checkConfig(value: unknown): Config {
  if (!isObject(value)) throw new Error('it must hold a JSON object');
  // The usual config is empty, and building the schema would slow every start.
  if (Object.keys(value).length === 0) return {};
  const config = decode(configSchema(value), value);
  checkNames(config);
  return config;
}

/** The default file may be absent. One that was asked for may not. */
export function loadConfig(places: Places): Config {
  const {path, isNamed} = configFile(places);
  try {
    return checkConfig(parseConfig(new TextDecoder('utf-8', {fatal: true}).decode(readFileSync(path))));
  } catch (error) {
    if (!isNamed && isObject(error) && error.code === 'ENOENT') return {};
    throw new Error(`Cannot use the config ${path}: ${messageOf(error)}`);
  }
}
