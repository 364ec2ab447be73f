// The slow checks of a new job, done before anything is written.
import {join, resolve} from 'node:path';
import type {Settings} from '../../contract/config.js';
import {messageOf, Refusal} from '../../contract/errors.js';
import type {JobRequest} from '../../contract/work.js';
import type {Lane} from '../../session/job/rows.js';
import type {Repository} from '../../workspace/worktree.js';
import type {Caller} from '../caller.js';
import {defaultProfile, environmentOf, profileOf, type ResolvedProfile} from '../profiles.js';
import type {Services} from '../services.js';
import {workspaceOf} from '../sessions/setup.js';

export interface Plan {
  cwd: string;
  repository?: Omit<Repository, 'prefix'>;
  settings: Settings;
  lanes: {lane: Lane; profile: ResolvedProfile; cwd: string}[];
}

const slug = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '');

async function repositoryOf(caller: Caller, cwd: string, base?: string): Promise<Repository> {
  const {inspectRepository} = await import('../../workspace/worktree.js');
  return inspectRepository(cwd, base, environmentOf(caller)).catch(error => {
    throw new Refusal('invalid_request', messageOf(error));
  });
}

export async function planJob(
  services: Services,
  caller: Caller,
  request: JobRequest & {taskId: string},
): Promise<Plan> {
  const {
    taskId,
    profiles: ids = [defaultProfile(caller, services.engines)],
    base,
    worktree = base !== undefined,
  } = request;
  const {approvals, approvalTimeoutMs, model, reasoningEffort, instructions, budget, mcpServers} = request;
  const given = Object.entries({
    approvals,
    approvalTimeoutMs,
    model,
    reasoningEffort,
    instructions,
    budget,
    mcpServers,
  });
  const settings: Settings = Object.fromEntries(given.filter(([, value]) => value !== undefined));
  const profiles = ids.map(id => profileOf(caller, id));
  const cwd = workspaceOf(caller, request.cwd);
  const isApart = worktree || profiles.length > 1;
  if (!isApart && base !== undefined)
    throw new Refusal('invalid_request', 'base needs a worktree; leave one of them out');
  const found = isApart ? await repositoryOf(caller, cwd, base) : undefined;
  const lanes = profiles.map(profile => {
    const sessionId = services.newId();
    const lane: Lane = {profileId: profile.id, sessionId, tries: []};
    if (!found) return {lane, profile, cwd};
    const path = join(services.ledger.folder, 'worktrees', sessionId);
    const name = [slug(taskId), slug(profile.id), sessionId.slice(-8)].filter(Boolean).join('-');
    return {lane: {...lane, worktree: {path, branch: `roundhouse/${name}`}}, profile, cwd: resolve(path, found.prefix)};
  });
  return {cwd, repository: found && {root: found.root, baseSha: found.baseSha, dirty: found.dirty}, settings, lanes};
}
