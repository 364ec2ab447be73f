// The shapes that the log, the rows and the pure core share.

export interface Actor {
  kind: string;
  id?: string;
}

export interface Origin {
  system: string;
  ref?: string;
}

/** An event that has been decided but has no place in the log yet. */
export interface EventDraft<Payload = unknown> {
  project_id: string;
  aggregate_type: string;
  aggregate_id: string;
  aggregate_version: number;
  event_type: string;
  occurred_at: string;
  actor: Actor;
  origin: Origin;
  causation_id?: string;
  correlation_id?: string;
  idempotency_key?: string;
  payload: Payload;
}

export interface LoggedEvent<Payload = unknown> extends EventDraft<Payload> {
  event_id: string;
  schema_version: number;
  global_sequence: string;
  appended_at: string;
}

/** What a row can be found by, besides its id. Each has an index. */
export interface RowKeys {
  state?: string;
  parent?: string;
  peer?: string;
  /** A sortable time, for example when a lease falls due. */
  at?: string;
}

/** Rows are shared through the cache, so they are replaced and never changed in place. */
export interface Row<Body = unknown> {
  readonly kind: string;
  readonly id: string;
  /** The project of the event that made the row. */
  readonly project: string;
  /** The version of the aggregate with this kind and id; 0 for a row that is not an aggregate. */
  readonly version: number;
  /** The sequence of the event that made the row. */
  readonly stream: number;
  readonly keys: RowKeys;
  readonly body: Body;
}

/** `Bodies` maps each kind of row to its body. */
export interface RowReader<Bodies> {
  get<Kind extends keyof Bodies & string>(kind: Kind, id: string): Row<Bodies[Kind]> | undefined;
}

/** What `evolve` is given. It must put the row of the event's own aggregate on every event. */
export interface RowWriter<Bodies> extends RowReader<Bodies> {
  put<Kind extends keyof Bodies & string>(kind: Kind, id: string, body: Bodies[Kind], keys?: RowKeys): void;
  remove(kind: keyof Bodies & string, id: string): void;
}

/** What `decide` is given. It may be run more than once for one command, so it must have no effects. */
export interface View<Bodies> extends RowReader<Bodies> {
  /** The events that carry this idempotency key, in any project. */
  eventsWithKey(key: string): readonly LoggedEvent[];
}
