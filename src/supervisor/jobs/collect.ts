// The worktree half of `gc`. Work is never destroyed: whatever is not on a branch keeps its worktree.

import {existsSync} from 'node:fs';
import {sep} from 'node:path';
import {messageOf} from '../../contract/errors.js';
import type {Environment} from '../../engines/engine.js';
import type {Ledger} from '../../ledger/ledger.js';
import {Clerk, supervisorActor} from '../../session/clerk.js';
import {isOver} from '../../session/job/lifecycle.js';
import type {Job, Lane} from '../../session/job/rows.js';
import {removeWorktree, worktreeKeepReason} from '../../workspace/worktree.js';
import {newId} from '../ids.js';
import {everyRow} from '../paging.js';

export interface CollectOptions {
  env: Environment;
  /** Ignored files may go too. */
  ignored: boolean;
  dryRun: boolean;
}

export interface CollectedWorktrees {
  removed: string[];
  kept: {path: string; reason: string}[];
  /** Git was asked to remove these, and could not. */
  failed: {path: string; error: string}[];
}

async function inUse(ledger: Ledger, job: Job, {sessionId, worktree}: Lane): Promise<string | undefined> {
  if (!isOver(job)) return `its task is ${job.state}`;
  if ((await ledger.row('session', sessionId))?.body.run) return 'its session has a run';
  for await (const leases of everyRow(ledger, 'lease', {state: 'held', parent: 'worktree'})) {
    if (leases.some(lease => lease.body.path === worktree?.path)) return 'it is leased';
  }
  return undefined;
}

export async function collectWorktrees(ledger: Ledger, options: CollectOptions): Promise<CollectedWorktrees> {
  const {env, ignored, dryRun} = options;
  const collected: CollectedWorktrees = {removed: [], kept: [], failed: []};

  async function collect(job: Job, lane: Lane, project: string): Promise<void> {
    const path = lane.worktree?.path;
    const root = job.repository?.root;
    // An imported store names the worktrees of the store that it came from.
    if (!path?.startsWith(ledger.folder + sep) || root === undefined || !existsSync(path)) return;
    const reason = (await inUse(ledger, job, lane)) ?? (await worktreeKeepReason({root, path, ignored, env}));
    if (reason !== undefined) return void collected.kept.push({path, reason});
    if (dryRun) return void collected.removed.push(path);
    try {
      await removeWorktree({root, path, env});
    } catch (error) {
      return void collected.failed.push({path, error: messageOf(error)});
    }
    collected.removed.push(path);
    await ledger.run(tx => {
      const clerk = new Clerk(tx, project, {actor: supervisorActor, newId});
      clerk.unlessDone({type: 'release_worktree', worktree_id: lane.sessionId, disposition: 'removed'});
    });
  }

  for await (const rows of everyRow(ledger, 'job', {})) {
    for (const {body: job, project} of rows) for (const lane of job.lanes) await collect(job, lane, project);
  }
  return collected;
}
