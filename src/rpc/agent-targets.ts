import {Refusal} from '../contract/errors.js';
import type {Call} from './handler.js';

/** Which session a request is for. The id may be left out on a connection that has created exactly one. */
export class Targets {
  /** No more than two are kept: that is enough to tell that there is more than one. */
  readonly #created = new Set<string>();
  readonly #creating = new Set<Promise<unknown>>();

  track<T extends {sessionId: string}>(creation: Promise<T>): Promise<T> {
    const tracked: Promise<unknown> = creation
      .then(({sessionId}) => this.#created.size < 2 && this.#created.add(sessionId))
      .catch(() => {})
      .then(() => this.#creating.delete(tracked));
    this.#creating.add(tracked);
    return creation;
  }

  /** Goes on at once where it can, so that a command keeps its place in line. */
  with<P extends {sessionId?: string}, R>(
    params: P,
    call: Call,
    proceed: (params: P & {sessionId: string}) => Promise<R>,
  ): Promise<R> {
    const go = (): Promise<R> => proceed({...params, sessionId: params.sessionId ?? this.#only()});
    if (params.sessionId !== undefined || this.#creating.size === 0) return go();
    const release = call.hold();
    return Promise.all(this.#creating).then(() => {
      const going = go();
      release();
      return going;
    });
  }

  #only(): string {
    const [only, another] = this.#created;
    if (only !== undefined && another === undefined) return only;
    const created = only === undefined ? 'no session' : 'more than one session';
    throw new Refusal('invalid_command', `sessionId must be given, because this connection has created ${created}`);
  }
}
