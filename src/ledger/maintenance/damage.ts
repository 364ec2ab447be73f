export type Place = 'event' | 'row' | 'blob' | 'head' | 'file';

/** Something in a store or an export is not as it was written. */
export class Damage extends Error {
  constructor(
    readonly place: Place,
    message: string,
    /** The event that it concerns. */
    readonly sequence?: number,
  ) {
    super(message);
  }
}

export const damagedEvent = (sequence: number, fault: string): Damage =>
  new Damage('event', `Event ${sequence} ${fault}.`, sequence);
