import test from 'ava';
import {envelopeOf, startKernel} from './kernel.js';

test.serial('a bad envelope or body is refused with the name of its field, and writes nothing', async t => {
  const kernel = startKernel(t);
  const mark = await kernel.watermark();
  const task = {type: 'create_task', task_id: 'x'};
  const budget = {type: 'update_budget', attempt_id: 'x', expected_version: 1};
  const faults: [field: string, body: object, envelope?: object][] = [
    ['project_id', task, {project_id: ''}],
    ['project_id', task, {project_id: 'a:b'}],
    ['idempotency_key', task, {idempotency_key: ''}],
    ['idempotency_key', task, {idempotency_key: null}],
    ['correlation_id', task, {correlation_id: 'c'.repeat(1025)}],
    ['actor.kind', task, {actor: {kind: ''}}],
    ['actor.name', task, {actor: {kind: 'operator', name: 'op'}}],
    ['origin.ref', task, {origin: {system: 'test', ref: 'a\0b'}}],
    ['expected_version', task, {expected_version: 1.5}],
    ['command_type', task, {command_type: 'open_gate'}],
    ['target_aggregate_type', task, {target_aggregate_type: 'gate'}],
    ['target_aggregate_id', task, {target_aggregate_id: ''}],
    ['payload', task, {payload: []}],
    ['payload.type', {type: 'constructor'}],
    ['task_id', {...task, task_id: 'x'.repeat(1025)}],
    ['task_id', {...task, task_id: null}],
    ['priority', {...task, priority: 2 ** 31}],
    ['payload.title', {...task, title: '\ud800'}],
    ['budget', {...budget, budget: []}],
    ['budget.max_cost_micros', {...budget, budget: {max_cost_micros: '18446744073709551616'}}],
    ['budget.max_cost_micros', {...budget, budget: {max_cost_micros: '01'}}],
    ['payload.payload.list.1', {type: 'ingest_record', kind: 'cost', payload: {list: ['', '\0']}}],
    [
      'payload_ref.digest',
      {type: 'ingest_record', kind: 'cost', payload: 1, payload_ref: {digest: 'ab', media_type: 'a/b', byte_size: '1'}},
    ],
    ...[
      'today',
      '2030-01-01',
      '2030-01-01T00:00:00',
      '2030-02-30T00:00:00Z',
      '2030-01-01T24:00:00Z',
      '9999-12-31T23:00:00-02:00',
    ].map((issued_at): [string, object, object] => ['issued_at', task, {issued_at}]),
  ];

  for (const [field, body, envelope] of faults) {
    const {code, number, message} = await kernel.daemon.refusal('kernel/submit', envelopeOf(body, envelope));
    t.deepEqual([code, number, message.split(/[ :]/)[0]], ['validation', -32602, field], message);
  }
  t.is(await kernel.outcome('no_such_command', {}, {schema_version: 2}), 'schema');
  t.is(await kernel.watermark(), mark);
});

test.serial('null reads as absent, except inside free-form JSON', async t => {
  const kernel = startKernel(t);
  const nulls = {causation_id: null, expected_version: null, actor: {kind: 'bot', id: null}};
  const lease = {lease_id: 'l', holder: null};

  const bare = await kernel.apply('send_message', {message_id: 'a', kind: null, payload: null, deadline: null}, nulls);
  const full = await kernel.apply('send_message', {message_id: 'b', payload: {gap: null, list: [null]}});
  const deep = await kernel.apply('write_orchestrator_checkpoint', {
    checkpoint: {orchestrator_id: 'o', seq: '1', leases: [lease]},
  });

  t.deepEqual(
    [bare.payload, bare.actor, 'causation_id' in bare],
    [{type: 'send_message', message_id: 'a'}, {kind: 'bot'}, false],
  );
  t.deepEqual(full.payload.payload, {gap: null, list: [null]});
  t.deepEqual(deep.payload.checkpoint.leases, [{lease_id: 'l'}]);
});

test.serial('a time is kept as sent in the payload, and read back as the same instant in UTC', async t => {
  const kernel = startKernel(t);

  for (const [sent, read] of [
    ['2030-01-01T01:30:00+01:30', '2030-01-01T00:00:00.000Z'],
    ['2028-02-29t00:00:00.123456789z', '2028-02-29T00:00:00.123Z'],
    ['2030-01-01T00:00:00Z', '2030-01-01T00:00:00.000Z'],
    ['2030-01-01T00:00:00.5Z', '2030-01-01T00:00:00.500Z'],
    ['2030-01-01T00:00:00.999999Z', '2030-01-01T00:00:00.999Z'],
    ['2016-12-31T23:59:60.500Z', '2017-01-01T00:00:00.500Z'],
  ]) {
    const event = await kernel.apply('send_message', {message_id: sent, deadline: sent}, {issued_at: sent});
    t.deepEqual(
      [event.payload.deadline, event.occurred_at, (await kernel.get('message', sent)).deadline],
      [sent, read, read],
    );
  }
});

test.serial('a body may take 65,536 bytes and no more', async t => {
  const kernel = startKernel(t);
  const room = 65_536 - JSON.stringify({type: 'create_task', task_id: 'x', title: ''}).length;
  const title = 'é'.repeat(1000) + 'a'.repeat(room - 2000);

  t.is(await kernel.outcome('create_task', {task_id: 'x', title: `${title}a`}), 'validation');
  t.is(await kernel.outcome('create_task', {task_id: 'x', title}), 'applied');
});

test.serial('a body with millions of faults is refused within a small heap', async t => {
  const kernel = startKernel(t, {nodeFlags: ['--max-old-space-size=128']});

  const refusal = await kernel.refusal('issue_command', {command_id: 'x', kind: 'k', targets: Array(2e6).fill(0)});

  t.is(refusal.code, 'validation');
  t.regex(refusal.message, /65536 bytes/);
});

test.serial('a retry returns the first event, after a restart and however its JSON is written', async t => {
  const kernel = startKernel(t);
  const key = {idempotency_key: 'once'};
  const first = await kernel.apply('send_message', {message_id: 'x', payload: {a: 0, b: 2}}, key);
  const {global_sequence: newest} = await kernel.apply('create_task', {task_id: 'x'});
  kernel.daemon = await kernel.daemon.restart('SIGKILL');

  const body = {payload: {b: 2, a: 0}, kind: null, message_id: 'x', type: 'send_message'};
  const params = envelopeOf(body, {...key, command_id: 'retry', expected_version: 7});
  const request = JSON.stringify({jsonrpc: '2.0', id: 'raw', method: 'kernel/submit', params});
  kernel.daemon.child.stdin.write(`${request.replace('"a":0', '"a":-0.0')}\n`);

  t.deepEqual((await kernel.daemon.message(message => message.id === 'raw')).result, {
    type: 'command_applied',
    command_id: 'retry',
    events: [first],
    watermark: newest,
  });
});

test.serial('a key names one request in its project, and on its aggregate', async t => {
  const kernel = startKernel(t);
  const key = {idempotency_key: 'once'};
  t.is(await kernel.outcome('open_gate', {gate_id: 'x', attempt_id: 'nobody'}, key), 'not_found');
  await kernel.apply('send_message', {message_id: 'x'}, key);

  t.is(await kernel.outcome('send_message', {message_id: 'x', kind: 'other'}, key), 'idempotency_conflict');
  t.is(await kernel.outcome('send_message', {message_id: 'y'}, key), 'idempotency_conflict');
  t.is(
    await kernel.outcome('send_message', {message_id: 'x'}, {...key, actor: {kind: 'operator'}}),
    'idempotency_conflict',
  );
  t.is(await kernel.outcome('send_message', {message_id: 'x'}, {...key, project_id: 'other'}), 'idempotency_conflict');
  t.is(await kernel.outcome('send_message', {message_id: 'y'}, {...key, project_id: 'other'}), 'applied');
});

test.serial(
  "a short form takes the connection's actor and project and a fresh key, unless it says otherwise",
  async t => {
    const {daemon} = startKernel(t);
    const ingest = async (envelope?: unknown) =>
      (await daemon.call('kernel/ingest_record', {kind: 'cost', payload: 1, envelope})).events[0];

    const plain = await ingest();
    await daemon.call('initialize', {actor: {kind: 'bot', id: 'b'}, project_id: 'shop'});
    const second = await ingest({actor: null, correlation_id: null});
    const keyed = await ingest({idempotency_key: 'k', project_id: 'mine'});

    t.like(plain, {project_id: 'default', actor: {kind: 'operator'}});
    t.like(second, {project_id: 'shop', actor: {kind: 'bot', id: 'b'}});
    t.not(second.idempotency_key, plain.idempotency_key);
    t.is(keyed.aggregate_id, 'ingest:mine:k');
    for (const extra of [
      {type: 'open_gate'},
      {idempotency_key: 'k'},
      {envelope: 'k'},
      {envelope: {key: null}},
      {envelope: {payload: {}}},
    ]) {
      t.like(await daemon.refusal('kernel/create_task', {task_id: 'x', ...extra}), {code: 'validation'});
    }
  },
);
