// Commands about who may do what, and who is told.
import {type} from 'arktype';
import {U32} from '../numbers.js';
import {command} from './command.js';
import {machines} from './machines.js';
import {Timestamp} from './time.js';
import {Actor, Name, Outcome, stateOf} from './values.js';

export const controlCommands = {
  activate_kernel: command(
    'kernel',
    'kernel_activated',
    'Opens a sealed store for good. The project must be `system` and the key `kernel_activated:<cutover_id>`, which this short form fills in.',
    () =>
      type({
        cutover_id: 'string > 0',
        archive_manifest_sha256: type(/^[0-9a-f]{64}$/).describe('64 lowercase hex digits'),
      }),
  ),
  send_message: command(
    'message',
    'message_sent',
    'Records a message in state `accepted`. One for `session/<id>` is delivered to that session, or becomes a dead letter at its `deadline`.',
    () =>
      type({
        message_id: Name(),
        'correlation_id?': 'string',
        'reply_to?': 'string',
        'sender?': 'string',
        'recipient?': 'string',
        'channel?': 'string',
        'kind?': Name(),
        'payload?': 'object | string | number | boolean',
        'deadline?': Timestamp(),
      }),
  ),
  transition_message: command(
    'message',
    'message_transitioned',
    'Moves a message along an edge of its state machine. Only a move to `dead_letter` takes a reason.',
    () =>
      type({
        message_id: Name(),
        to: stateOf(machines.message),
        expected_version: U32(),
        'dead_letter_reason?': 'string',
      }),
  ),
  issue_command: command(
    'command',
    'command_issued',
    "Orders the targets stopped. The envelope's actor needs a grant of class `stop`; with or without one, a receipt is written.",
    () => type({command_id: Name(), kind: Name(), targets: 'string[] > 0', 'actor?': Actor()}),
  ),
  transition_command: command('command', 'command_transitioned', 'Moves a command to `targeted` or `signaled`.', () =>
    type({command_id: Name(), to: stateOf(machines.command), expected_version: U32()}),
  ),
  record_command_outcome: command(
    'command',
    'command_outcome_recorded',
    'Moves a signaled command to `verification_complete`. `clean` needs every target to be an attempt canceled since the command was issued.',
    () => type({command_id: Name(), expected_version: U32(), outcome: Outcome()}),
  ),
  grant_authority: command(
    'authority_grant',
    'authority_granted',
    "Lets an actor take a class of action in this project. For `stop`, a `scope` confines it to that one command's id.",
    () =>
      type({
        authority_grant_id: Name(),
        grantee: Actor(),
        action_class: 'string',
        'scope?': 'string',
        'expires_at?': Timestamp(),
      }),
  ),
  revoke_authority: command('authority_grant', 'authority_revoked', 'Ends a grant at once.', () =>
    type({authority_grant_id: Name(), 'reason?': 'string'}),
  ),
  raise_attention: command(
    'attention_item',
    'attention_raised',
    "Asks for a person's attention. Only one unresolved item may have a given `kind` and `subject_ref`.",
    () =>
      type({
        attention_item_id: Name(),
        kind: Name(),
        summary: 'string',
        'subject_ref?': 'string',
        'raised_by?': Actor(),
      }),
  ),
  resolve_attention: command('attention_item', 'attention_resolved', 'Resolves an open attention item.', () =>
    // Not a Name: the kernel's own items have a prefix on top of the longest id.
    type({attention_item_id: 'string > 0', 'resolution?': 'string'}),
  ),
};
