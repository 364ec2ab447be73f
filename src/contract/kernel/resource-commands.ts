// Commands about what is held and what is kept.
import {type} from 'arktype';
import {U32, U64} from '../numbers.js';
import {command} from './command.js';
import {Timestamp} from './time.js';
import {IngestionKind, Name, OrchestratorCheckpoint, PayloadRef} from './values.js';

export const resourceCommands = {
  acquire_lease: command(
    'lease',
    'lease_acquired',
    "Takes the resource that `scope`, `repo` and `path` name together, unless it is held and either lease is exclusive. The lease's `fence_token` is the event's `global_sequence`.",
    () =>
      type({
        lease_id: Name(),
        mode: "'exclusive' | 'shared'",
        'holder?': 'string',
        'scope?': 'string',
        'repo?': 'string',
        'path?': 'string',
        'branch?': 'string',
        'base_sha?': 'string',
        'expires_at?': Timestamp(),
      }),
  ),
  renew_lease: command('lease', 'lease_renewed', "Records a held lease's heartbeat, and perhaps a new expiry.", () =>
    type({lease_id: Name(), expected_version: U32(), 'expires_at?': Timestamp()}),
  ),
  release_lease: command('lease', 'lease_released', 'Gives up a held lease.', () =>
    type({lease_id: Name(), expected_version: U32(), 'disposition?': 'string'}),
  ),
  expire_lease: command('lease', 'lease_expired', 'Expires a held lease now, whatever its `expires_at` says.', () =>
    type({lease_id: Name(), expected_version: U32()}),
  ),
  register_worktree: command(
    'worktree',
    'worktree_registered',
    'Records a worktree. No other live worktree may have the same `repo` and `path`.',
    () =>
      type({
        worktree_id: Name(),
        repo: 'string',
        path: 'string',
        branch: 'string',
        'base_sha?': 'string',
        'lease_id?': 'string',
      }),
  ),
  update_worktree: command('worktree', 'worktree_updated', 'Records whether a live worktree holds unsaved work.', () =>
    type({worktree_id: Name(), dirty: 'boolean', unpushed: 'boolean', 'base_sha?': 'string'}),
  ),
  release_worktree: command(
    'worktree',
    'worktree_released',
    'Marks a worktree released. Its lease and its files are untouched.',
    () => type({worktree_id: Name(), 'disposition?': 'string'}),
  ),
  record_evidence: command(
    'evidence',
    'evidence_recorded',
    'Records a reference to evidence, which never changes afterwards.',
    () => type({evidence_id: Name(), kind: Name(), ref: 'string', 'digest?': 'string', 'byte_size?': U64()}),
  ),
  write_orchestrator_checkpoint: command(
    'orchestrator_checkpoint',
    'orchestrator_checkpoint_written',
    "Replaces an orchestrator's checkpoint with one whose `seq` is higher.",
    () => type({checkpoint: OrchestratorCheckpoint()}),
  ),
  ingest_record: command(
    'ingested_record',
    'record_ingested',
    'Stores any JSON as the record `ingest:<project_id>:<idempotency_key>`, which never changes afterwards.',
    () => type({kind: IngestionKind(), payload: 'unknown', 'payload_ref?': PayloadRef()}),
  ),
};
