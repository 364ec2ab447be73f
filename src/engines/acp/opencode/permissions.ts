// Makes opencode ask before it acts. Its rules are a list in which the last match wins: its defaults, then the config's
// rules, then the agent's own, then the session's.
import {isDeepStrictEqual} from 'node:util';
import {EngineFailure} from '../../engine.js';
import {type Fields, fields, objects, text} from '../../read.js';
import type {Api} from './api.js';

interface Rule {
  permission: string;
  pattern: string;
  action: string;
}

/**
 * The config's last rules, which are all that subagents get. Plain `bash` would replace the user's rules of that name,
 * denials included. `*_*` is every MCP tool.
 */
export const askByDefault = {'bash*': 'ask', 'edit*': 'ask', '*_*': 'ask'};

/** These change nothing, so they keep the rules that the user gave them. */
const harmless = ['read', 'grep', 'glob', 'list', 'lsp', 'skill', 'todowrite', 'task', 'external_directory'];

const rulesOf = (permission: unknown): Rule[] =>
  objects(permission).map(rule => ({
    permission: text(rule.permission) ?? '*',
    pattern: text(rule.pattern) ?? '*',
    action: text(rule.action) ?? 'ask',
  }));

const isOurs = ({permission, action}: Rule): boolean => action === 'ask' && Object.hasOwn(askByDefault, permission);

function governs({permission}: Rule, name: string): boolean {
  const wildcards = permission.replace(/[^\w*?]/g, '\\$&').replace(/\*+/g, '.*');
  return new RegExp(`^${wildcards.replaceAll('?', '.')}$`).test(name);
}

function actsUnasked(agent: Fields): boolean {
  return ['bash', 'edit'].some(name => {
    const rules = rulesOf(agent.permission).filter(rule => governs(rule, name));
    const inForce = rules.slice(
      Math.max(
        0,
        rules.findLastIndex(({pattern}) => pattern === '*'),
      ),
    );
    return inForce.some(({action}) => action === 'allow');
  });
}

/** The agent's own rules with each `allow` turned to `ask`, so that what the user denied stays denied. */
export function sessionRules(agent: Fields, agents: Fields[]): Rule[] {
  const own = rulesOf(agent.permission).filter(rule => !isOurs(rule));
  const unruly = agents.filter(other => other.mode !== 'primary' && actsUnasked(other));
  return [
    ...own.map(rule => (rule.action === 'allow' ? {...rule, action: 'ask'} : rule)),
    ...harmless.flatMap(name => own.filter(rule => governs(rule, name)).map(rule => ({...rule, permission: name}))),
    // A subagent takes over only the denials of its parent, so one that its own rules let loose cannot be used.
    ...unruly.map(({name}) => ({permission: 'task', pattern: text(name) ?? '*', action: 'deny'})),
    {permission: 'question', pattern: '*', action: 'deny'},
  ];
}

export async function enforceAsking(api: Api, path: string, agentName: unknown): Promise<void> {
  const [listed, session] = await Promise.all([api.call('/agent'), api.call(path)]);
  const agents = objects(listed);
  const agent = agents.find(({name}) => name === agentName);
  if (!agent)
    throw new EngineFailure('other', 'opencode did not say which agent it runs, so it cannot be made to ask.');
  const permission = sessionRules(agent, agents);
  // An update adds to a session's rules, and a resumed session has them already.
  const present = rulesOf(fields(session).permission).slice(-permission.length);
  if (!isDeepStrictEqual(present, permission)) await api.call(path, 'PATCH', {permission});
}
