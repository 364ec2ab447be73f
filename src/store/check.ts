import {parseRow, rowText} from './row-text.js';
import type {Sql} from './sqlite.js';
import type {Beliefs, Corrections, Tip} from './store.js';

/** The FROM and WHERE that give each wrong belief about a row: `belief`, and the row `r` if there is one. */
export const wrongRows = (beliefs: string): string => `
  FROM jsonb_each(${beliefs}) belief LEFT JOIN rows r ON r.kind = belief.value ->> 0 AND r.id = belief.value ->> 1
  WHERE coalesce(r.changed, 0) != belief.value ->> 2`;

/** Whether `belief` is wrong about the number of events with a key. */
export const keyIsWrong = 'belief.value ->> 1 != (SELECT count(*) FROM events WHERE key = belief.value ->> 0)';

export const tipQuery = 'SELECT seq AS sequence, lower(hex(hash)) AS hash FROM events ORDER BY seq DESC LIMIT 1';

export const emptyTip: Tip = {sequence: 0, hash: ''};

// One statement reads one snapshot, and costs one thread hop.
const checkQuery = `
  SELECT 'tip' AS what, sequence AS number, hash AS text FROM (${tipQuery})
  UNION ALL
  SELECT 'row', belief.key, iif(r.id IS NULL, NULL, ${rowText('r')}) ${wrongRows('?1')}
  UNION ALL
  SELECT 'key', belief.key, e.body FROM jsonb_each(?2) belief CROSS JOIN events e ON e.key = belief.value ->> 0
  WHERE ${keyIsWrong}`;

type Finding = {what: 'tip' | 'key'; number: number; text: string} | {what: 'row'; number: number; text: string | null};

export async function check(sql: Sql, beliefs: Beliefs): Promise<Corrections> {
  const findings = await sql.all<Finding>(checkQuery, [JSON.stringify(beliefs.rows), JSON.stringify(beliefs.keys)]);
  const corrections: Corrections = {tip: emptyTip, rows: [], keys: []};
  for (const {what, number, text} of findings) {
    if (what === 'tip') corrections.tip = {sequence: number, hash: text};
    else if (what === 'row') {
      const [kind = '', id = ''] = beliefs.rows[number] ?? [];
      corrections.rows.push([kind, id, text === null ? undefined : parseRow(text)]);
    } else {
      const [key = ''] = beliefs.keys[number] ?? [];
      const last = corrections.keys.at(-1);
      if (last?.[0] === key) last[1].push(text);
      else corrections.keys.push([key, [text]]);
    }
  }
  return corrections;
}
