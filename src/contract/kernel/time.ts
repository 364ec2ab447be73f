import {type} from 'arktype';
import {lazy} from '../schema.js';

const day = String.raw`\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])`;
const minute = String.raw`(?:[01]\d|2[0-3]):[0-5]\d`;
const rfc3339 = new RegExp(String.raw`^${day}T${minute}:(?:[0-5]\d|60)(?:\.\d{1,9})?(?:Z|[+-]${minute})$`, 'i');
const alreadyUtc = /^.{10}T.{6}[0-5]\d(?:\.\d+)?Z$/;

/** The one form in which times are read back. It also sorts as text. A leap second reads as the second after. */
export function toUtc(time: string): string {
  // Going through Date costs about as much as deciding a command.
  if (alreadyUtc.test(time))
    return time.length === 24 ? time : `${time.slice(0, 19)}.${time.slice(20, -1).padEnd(3, '0').slice(0, 3)}Z`;
  const leaps = time[17] === '6';
  const instant = leaps ? Date.parse(`${time.slice(0, 17)}59${time.slice(19)}`) + 1000 : Date.parse(time);
  return new Date(instant).toISOString();
}

/** Date would take 30 February as a day in March. */
function isCalendarDay(time: string): boolean {
  const date = Number(time.slice(8, 10));
  return date <= 28 || new Date(time.slice(0, 10)).getUTCDate() === date;
}

/** An offset can carry a time out of the years 0000 to 9999, where it would no longer sort. */
const staysInRange = (time: string): boolean => !/^(?:0000|9999)/.test(time) || /^\d/.test(toUtc(time));

const isTimestamp = (time: string): boolean => rfc3339.test(time) && isCalendarDay(time) && staysInRange(time);

const expected = 'an RFC 3339 time, such as 2030-01-31T09:00:00Z';

export const Timestamp = lazy(() =>
  type('string')
    .narrow((time, context) => isTimestamp(time) || context.mustBe(expected))
    .describe(expected),
);
