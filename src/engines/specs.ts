import {createRequire} from 'node:module';
import {basename} from 'node:path';
import {Refusal} from '../contract/errors.js';
import {lazy} from '../contract/schema.js';
import type {EngineEntry, Protocol} from '../contract/settings.js';
import type {EngineSpec} from './engine.js';

/**
 * The engines that are other people's programs, each started by its own name. They have no arguments or variables
 * here: the adapters add those, so that no override can drop the ones that make an engine ask before it acts.
 */
const programs = {
  claude: {protocol: 'claude', npmPackage: '@anthropic-ai/claude-code'},
  codex: {protocol: 'codex', npmPackage: '@openai/codex'},
  gemini: {protocol: 'acp', npmPackage: '@google/gemini-cli'},
  opencode: {protocol: 'acp', npmPackage: 'opencode-ai'},
  pi: {protocol: 'pi', npmPackage: '@earendil-works/pi-coding-agent'},
} satisfies Record<string, {protocol: Protocol; npmPackage: string}>;

export type Program = keyof typeof programs;

const engineId = /^[a-z][a-z0-9_./-]{0,127}$/;

const isProgram = (name: string): name is Program => Object.hasOwn(programs, name);

const shellEntry = lazy(() => createRequire(import.meta.url).resolve('#dist/shell.js'));

export const isShell = ({id, args}: EngineSpec): boolean => id === 'shell' && args[0] === shellEntry();

/** The known program that a spec runs, going by the engine's name or else its command's. */
export function programOf({id, command, protocol}: EngineSpec): Program | undefined {
  return [id, basename(command)].filter(isProgram).find(name => programs[name].protocol === protocol);
}

/** The shell command that installs the engine, if it is a known program. */
export function installCommandOf(spec: EngineSpec): string | undefined {
  const program = programOf(spec);
  return program && `npm install -g ${programs[program].npmPackage}`;
}

function complete(id: string, {protocol, command, args = [], env = {}, prices}: EngineEntry): EngineSpec {
  if (!engineId.test(id)) {
    const rule = 'start with a lower-case letter, and hold at most 128 lower-case letters, digits and _ . / -';
    throw new Refusal('validation', `The name of engine ${JSON.stringify(id)} must ${rule}`);
  }
  if (protocol && command) return {id, protocol, command, args, env, ...(prices && {prices})};
  const lacks = [!protocol && 'a protocol (acp, codex, claude or pi)', !command && 'a command'].filter(Boolean);
  throw new Refusal('validation', `engines.${id} is not built in, so it needs ${lacks.join(' and ')}`);
}

function specsOf(entries: Record<string, EngineEntry>, shellArgs: string[]): Record<string, EngineSpec> {
  const builtIns = new Map<string, EngineEntry>();
  for (const [command, {protocol}] of Object.entries(programs)) builtIns.set(command, {protocol, command});
  builtIns.set('shell', {protocol: 'acp', command: process.execPath, args: shellArgs});
  const specs: Record<string, EngineSpec> = Object.create(null);
  for (const id of [...builtIns.keys(), ...Object.keys(entries)]) {
    specs[id] = complete(id, {...builtIns.get(id), ...entries[id]});
  }
  return specs;
}

/** The built-in engines and the config's. An entry named like a built-in overrides only the fields it gives. */
export const engineSpecs = (entries: Record<string, EngineEntry> = {}): Record<string, EngineSpec> =>
  specsOf(entries, [shellEntry()]);

/** Checks the entries too. It does not look for the shell engine's file, which would slow every start. */
export const engineIds = (entries: Record<string, EngineEntry>): string[] => Object.keys(specsOf(entries, []));
