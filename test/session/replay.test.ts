import test from 'ava';
import {checkEvents, checkRecords} from '../support/replay.js';
import {begin, newId} from '../support/sessions.js';

const renumbered = (records: any[]) => records.map((record, index) => ({...record, sequence: String(index)}));

test('the checker that every session is held to rejects a history with a step missing or repeated', async t => {
  const {session} = await begin(t);
  await session.answer((await session.untilAsked({tool: 'deploy', ask: true})).approvalId, 'allow_once');
  await session.ended();
  const [records, events] = [await session.records(), session.events()];
  const ofTheCall = records.filter(({payload}) => /toolCallId|approvalId/.test(JSON.stringify(payload)));

  t.is(ofTheCall.length, 8);
  for (const record of [records[0], ...ofTheCall]) {
    const at = records.indexOf(record);
    t.throws(() => checkRecords(renumbered(records.toSpliced(at, 1))));
    t.throws(() => checkRecords(renumbered(records.toSpliced(at, 0, {...record, recordId: newId()}))));
  }
  t.throws(() => checkRecords(records.toSpliced(1, 1)), {message: /no gaps/});
  t.throws(() => checkEvents(events.slice(0, -1)), {message: /no run_finished/});
  t.throws(() => checkEvents([...events, events.at(-1)]), {message: /sequences rise/});
});
