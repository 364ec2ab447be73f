import {type} from 'arktype';
import {lazy} from './schema.js';

export const U32 = lazy(() => type('0 <= number.integer <= 4294967295'));

/** Decimal digits, because JSON numbers lose precision past 2^53. */
export const U64 = lazy(() =>
  type(/^(0|[1-9]\d{0,19})$/)
    .describe('a whole number written as a string of digits')
    .narrow((text, context) => BigInt(text) < 2n ** 64n || context.mustBe('below 2^64')),
);
