import type {ErrorCode} from './errors.js';

/** Any lazy schema, whatever it takes and gives. */
type AnySchema = () => {(value: unknown): unknown; infer: unknown; inferIn: unknown};

/**
 * How a request is ordered among those of its connection. Commands take effect in the order sent. A read sees the
 * commands sent before it. A wait starts like a read, may last for as long as a run does, and can be cancelled.
 */
export type MethodKind = 'command' | 'read' | 'wait';

/** One entry of the method table, which gives the checks, the types and the reference. */
export interface Method {
  readonly kind: MethodKind;
  readonly summary: string;
  readonly params: AnySchema;
  readonly result: AnySchema;
  /** The refusal for params that do not fit. The default is `validation`. */
  readonly invalid?: ErrorCode;
  /** The handler is given the params as sent, because its checks have an order of their own. */
  readonly decodesItself?: true;
}

export interface Notification {
  readonly summary: string;
  readonly params: AnySchema;
}

/** Declare a table with `satisfies`, which keeps each entry's own types. */
export type MethodTable = Readonly<Record<string, Method>>;
export type NotificationTable = Readonly<Record<string, Notification>>;

/** The params as a client sends them. */
export type ParamsOf<M extends Method> = ReturnType<M['params']>['inferIn'];

/** The params as the handler is given them. */
export type DecodedOf<M extends Method> = M extends {decodesItself: true} ? unknown : ReturnType<M['params']>['infer'];

export type ResultOf<M extends Method> = ReturnType<M['result']>['infer'];

export type PayloadOf<N extends Notification> = ReturnType<N['params']>['infer'];
