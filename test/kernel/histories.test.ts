import test, {type ExecutionContext} from 'ava';
import fc from 'fast-check';
import {projectionKinds} from '../../src/contract/kernel/projections.js';
import {evolveKernel} from '../../src/kernel/evolve.js';
import {certify, nextStates} from './certifier.js';
import {envelopeOf, type Kernel, startKernel} from './kernel.js';
import {randomStep, randomTypes} from './random-commands.js';

/** The rows that the events so far give, kept apart from the daemon's. */
class Replay {
  readonly rows = new Map<string, any>();
  cursor: string | undefined;

  async catchUp(kernel: Kernel): Promise<any[]> {
    const events = await kernel.eventsAfter(this.cursor);
    for (const event of events) {
      evolveKernel(
        {
          get: (kind, id) => this.rows.get(`${kind}/${id}`),
          put: (kind, id, body) => this.rows.set(`${kind}/${id}`, {kind, body}),
          remove: (kind, id) => this.rows.delete(`${kind}/${id}`),
        },
        event,
      );
      this.cursor = event.global_sequence;
    }
    return events;
  }

  bodies(kind: string): any[] {
    return [...this.rows.keys()].sort().flatMap(key => (key.startsWith(`${kind}/`) ? [this.rows.get(key).body] : []));
  }

  /** Fills in what a random body leaves to the state at the time. */
  aim(body: any): any {
    const kind =
      Object.keys(body)
        .find(field => field.endsWith('_id'))
        ?.slice(0, -3) ?? '';
    const row = this.rows.get(`${kind}/${body[`${kind}_id`]}`)?.body;
    const aimed = {...body};
    if (body.expected_version === 'current') aimed.expected_version = row?.version ?? 1;
    if (typeof body.to === 'number') {
      const ways = nextStates(kind, row?.state);
      aimed.to = ways[body.to % ways.length];
    }
    return aimed;
  }
}

function checkTrail(t: ExecutionContext, envelope: any, code: string, events: any[]): void {
  const isPaged = code === 'authority' && envelope.command_type === 'issue_command';
  const allowed = isPaged ? ['receipt_recorded', 'attention_raised'] : [];
  t.true(events.length <= allowed.length && events.every(event => allowed.includes(event.event_type)), code);
  t.false(['internal', 'storage'].includes(code));
}

function checkExclusion(t: ExecutionContext, replay: Replay): void {
  const held = replay.bodies('lease').filter(lease => lease.state === 'held' && lease.scope);
  for (const {scope} of held.filter(lease => lease.mode === 'exclusive')) {
    t.is(held.filter(lease => lease.scope === scope).length, 1);
  }
}

const appliedTypes = new Set<string>();

for (const seed of [1, 2, 3]) {
  test.serial(
    `random commands, retries and kills leave rows that equal a replay, and a legal log (seed ${seed})`,
    async t => {
      const kernel = startKernel(t);
      const replay = new Replay();
      const applied: {envelope: object; events: unknown}[] = [];
      await replay.catchUp(kernel);

      for (const [index, step] of fc.sample(randomStep, {seed, numRuns: 900, unbiased: true}).entries()) {
        if (index % 300 === 299) kernel.daemon = await kernel.daemon.restart('SIGKILL');
        if (typeof step === 'number') {
          const retry = applied[step % applied.length];
          if (retry) t.deepEqual((await kernel.daemon.call('kernel/submit', retry.envelope)).events, retry.events);
          t.deepEqual(await replay.catchUp(kernel), []);
          continue;
        }
        const {body, key = `step ${index}`, ...fields} = step;
        const envelope = envelopeOf(replay.aim(body), {...fields, idempotency_key: key});
        const {result, error} = await kernel.daemon.request('kernel/submit', envelope);
        const events = await replay.catchUp(kernel);
        if (error) checkTrail(t, envelope, error.data.code, events);
        else if (events.length > 0) {
          t.deepEqual(result.events, events.slice(-1));
          applied.push({envelope, events: result.events});
          appliedTypes.add(envelope.command_type);
          checkExclusion(t, replay);
        }
      }

      for (const kind of projectionKinds) t.deepEqual(await kernel.list(kind), replay.bodies(kind), kind);
      t.deepEqual(certify(JSON.parse((await kernel.cli('export', '--format', 'gwk')).stdout)), []);
      t.is((await kernel.cli('verify')).exitCode, 0);
    },
  );
}

test.serial('the random histories applied every command but the activation', t => {
  t.deepEqual([...appliedTypes].sort(), randomTypes.toSorted());
});
