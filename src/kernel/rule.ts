import type {Author, CommandBodies, commands, RecordReceipt} from '../contract/kernel/commands.js';
import type {EventDraft, LoggedEvent, Origin, RowWriter, View} from '../contract/log.js';
import type {KernelBodies} from './rows.js';

export type KernelView = View<KernelBodies>;
export type KernelRows = RowWriter<KernelBodies>;

/** What the events of one command have in common. */
export interface Cause extends Author {
  origin: Origin;
  occurred_at: string;
  causation_id?: string;
}

export interface Scene {
  view: KernelView;
  cause: Cause;
  now: string;
}

export type Bodies = CommandBodies & {record_receipt: RecordReceipt};
export type BodyType = keyof Bodies;
export type Body = Bodies[BodyType];

export type AggregateOf<Type extends BodyType> = Type extends keyof typeof commands
  ? (typeof commands)[Type]['aggregate']
  : 'receipt';

/** What one type of command needs, and what its event does. `Current` is the body of its aggregate's row. */
export interface Rule<Command, Current> {
  /** `creates` needs no row, `changes` needs one, and `replaces` takes either. */
  mode: 'creates' | 'changes' | 'replaces';
  /** Refusals that come before any about the version, such as a missing edge. */
  admit?(command: Command, current: Current | undefined, scene: Scene): void;
  /** Refusals that come after all others. */
  check?(command: Command, current: Current | undefined, scene: Scene): void;
  /** Events that are committed ahead of the command's own. */
  companions?(command: Command, current: Current | undefined, scene: Scene): EventDraft[];
  evolve(rows: KernelRows, event: LoggedEvent<Command>): void;
}

export type Rules<Types extends BodyType> = {[Type in Types]: Rule<Bodies[Type], KernelBodies[AggregateOf<Type>]>};
