import test from 'ava';
import fc from 'fast-check';
import {type Step, script} from '../support/fake.js';
import {piped} from '../support/piped.js';
import {begin, rowsOf, type Session, type Setup} from '../support/sessions.js';

const scripts: Step[][] = [
  [{say: 'quick'}],
  [{think: 'slow'}, {sleep: 15}, {say: 'done'}],
  [{tool: 'build', progress: 3, during: [{sleep: 5}]}, {cost: 0.01}],
  [{say: 'may I'}, {tool: 'deploy', ask: true}, {say: 'thanks'}],
  [{together: [{tool: 'a', ask: true}, {tool: 'b', ask: true}, {tool: 'c'}]}],
  [{say: 'half'}, {fail: 'no good'}],
  [{tool: 'build', during: [{crash: 1}]}],
];

const sending = ['prompt', 'follow_up', 'follow_up', 'steer', 'steer'];
const methods = [
  ...sending,
  'abort',
  'resolve_approval',
  'resolve_approval',
  'compact_session',
  'fork_session',
  'close',
];
const moves = fc.record({
  method: fc.constantFrom(...methods),
  steps: fc.constantFrom(...scripts),
  decision: fc.constantFrom('allow_once', 'allow_session', 'deny'),
  pick: fc.nat(),
});
type Move = typeof moves extends fc.Arbitrary<infer Value> ? Value : never;

const fairRefusals = ['run_already_active', 'no_active_run', 'approval_resolved', 'invalid_request'];

function paramsOf(session: Session, {method, steps, decision, pick}: Move) {
  const text = script(...steps);
  const messages = session.notifiedRecords.flatMap(record => record.payload.message?.id ?? []);
  const approvalId = session.events('approval_requested').at(-1)?.payload.approvalId;
  if (method === 'resolve_approval') return approvalId && {approvalId, decision};
  if (method === 'fork_session') return messages.length > 0 && {fromMessageId: messages[pick % messages.length]};
  if (method === 'compact_session') return {instruction: text};
  return sending.includes(method) ? {text} : {};
}

const engines: Record<string, Setup['fake']> = {
  'a bare engine': {},
  'an engine that steers, forks and compacts': {steering: true, resumes: true, fork: true, compact: 'instructed'},
};

for (const [index, [engine, fake]] of Object.entries(engines).entries()) {
  test(`random commands through two daemons to ${engine} lose no message and leave nothing open`, async t => {
    const {rig, session, daemon} = await begin(t, {fake, settings: {approvalTimeoutMs: 40}});
    const clients = [session, session.via(rig.another())];
    const replies: Promise<any>[] = [];
    const seed = Number(process.env.SOAK_SEED ?? 1) + index;

    for (const move of fc.sample(moves, {seed, numRuns: 120})) {
      const client = clients[move.pick % 2]!;
      const params = paramsOf(session, move);
      if (params) replies.push(client.daemon.request(`agent/${move.method}`, {sessionId: session.id, ...params}));
      // Some commands are given time to reach the engine, and others land on whatever is under way.
      await (move.pick % 5 === 0 ? client.call('wait') : client.state());
    }

    const answers = await Promise.all(replies);
    const {queued} = await session.call('wait');
    const results = answers.flatMap(({result}) => result ?? []);
    const stored = (await session.records('message_committed')).map(record => record.payload.message.id);
    const held = [...queued, ...results.flatMap(result => result.dropped ?? [])].map(each => each.messageId);
    const places = (id: string) => [...stored, ...held].filter(other => other === id).length;
    t.deepEqual(
      answers.filter(({error}) => error && !fairRefusals.includes(error.data.code)),
      [],
    );
    t.deepEqual(
      results.filter(({messageId}) => messageId && places(messageId) !== 1),
      [],
    );

    const decided = (await session.records('policy_decision_recorded')).map(
      record => record.metadata['dev.roundhouse'],
    );
    const receipts = await rowsOf(daemon, 'receipt', {action: 'approval'});
    t.deepEqual(
      receipts.map(receipt => receipt.subject_id).sort(),
      decided.flatMap(each => each.approvalId ?? []).sort(),
    );
    t.deepEqual(await rowsOf(daemon, 'attention_item', {unresolved: true}), []);
    for (const {state} of await rowsOf(daemon, 'attempt')) t.regex(state, /succeeded|failed|canceled/);
    const failures = session.events('run_finished').flatMap(event => event.payload.error?.message ?? []);
    t.deepEqual(
      failures.filter(message => !/aborted|no good|exit|no summary/.test(message)),
      [],
    );
    t.deepEqual(
      clients.map(client => client.daemon.stderr),
      ['', ''],
    );
    t.regex((await piped(t, '', ['verify', '--json'], rig.box)).stdout, /"ok": ?true/);
  });
}
