// The rules of GridWork's stream certifier, stated apart from the code under test.
import {type} from 'arktype';

/** Each machine's edges. The first state named is the initial one. */
export const edges: Record<string, Record<string, string>> = {
  task: {
    submitted: 'working canceled',
    working: 'input_required completed failed canceled',
    input_required: 'working canceled',
  },
  attempt: {
    queued: 'leased canceled',
    leased: 'starting canceled',
    starting: 'running failed unknown canceling',
    running: 'blocked canceling failed unknown succeeded',
    blocked: 'running canceling failed unknown',
    canceling: 'canceled unknown',
  },
  message: {
    accepted: 'delivered dead_letter',
    delivered: 'acknowledged dead_letter',
    acknowledged: 'applied rejected dead_letter',
  },
  command: {issued: 'targeted', targeted: 'signaled', signaled: 'verification_complete'},
};

export const nextStates = (kind: string, state: string): string[] => edges[kind][state]?.split(' ') ?? [];

const Event = type({
  '+': 'reject',
  event_id: 'string',
  project_id: 'string',
  aggregate_type: 'string',
  aggregate_id: 'string',
  aggregate_version: 'number.integer',
  event_type: 'string',
  schema_version: 'number.integer',
  global_sequence: /^(0|[1-9]\d*)$/,
  occurred_at: 'string.date.iso',
  appended_at: 'string.date.iso',
  actor: {'+': 'reject', kind: 'string', 'id?': 'string'},
  origin: {'+': 'reject', system: 'string', 'ref?': 'string'},
  'causation_id?': 'string',
  'correlation_id?': 'string',
  'idempotency_key?': 'string',
  payload: 'unknown',
  'payload_ref?': 'object',
});

interface Aggregate {
  version: number;
  keys: Set<string>;
  state?: string;
  /** The sequence of its creation, and then of its last change. */
  created?: bigint;
  changed?: bigint;
  targets?: string[];
}

type Findings = Record<string, unknown>;

function envelopeFindings(event: any, aggregate: Aggregate, previous: bigint): Findings {
  const {payload_ref: ref} = event;
  return {
    schema_version_unknown: event.schema_version !== 1,
    seq_not_increasing: BigInt(event.global_sequence) <= previous,
    inline_payload_too_large: Buffer.byteLength(JSON.stringify(event.payload)) > 65_536,
    payload_ref_invalid: ref && (!ref.digest.includes(':') || !ref.media_type),
    idempotency_duplicate: aggregate.keys.has(event.idempotency_key),
    aggregate_version_gap: event.aggregate_version !== aggregate.version + 1,
  };
}

function changeFindings(event: any, aggregate: Aggregate, all: Map<string, Aggregate>): Findings {
  const kind = event.aggregate_type;
  const {from, to, outcome, receipt_id} = event.payload;
  const flips = kind === 'attempt' && [from, to].sort().join() === 'blocked,running';
  const isStopped = (target: string) => {
    const attempt = all.get(`attempt/${target}`);
    return attempt?.state === 'canceled' && attempt.changed! > aggregate.created!;
  };
  return {
    state_change_malformed:
      typeof from !== 'string' ||
      typeof to !== 'string' ||
      ![undefined, 'clean', 'partial', 'unknown'].includes(outcome),
    from_state_mismatch: from !== aggregate.state,
    [nextStates(kind, from).length ? 'illegal_transition' : 'terminal_mutation']: !nextStates(kind, from).includes(to),
    flip_wrong_actor: flips && event.actor.kind !== 'liveness_producer',
    flip_missing_receipt: flips && !receipt_id,
    outcome_missing: to === 'verification_complete' && !outcome,
    outcome_on_non_terminal: kind === 'command' && to !== 'verification_complete' && outcome,
    outcome_disagrees_with_targets:
      outcome === 'clean' && !(aggregate.targets?.length && aggregate.targets.every(isStopped)),
  };
}

function machineFindings(event: any, aggregate: Aggregate, all: Map<string, Aggregate>): Findings {
  const sequence = BigInt(event.global_sequence);
  const [initial] = Object.keys(edges[event.aggregate_type]);
  if (event.event_type.endsWith('_created')) {
    Object.assign(aggregate, {state: initial, created: sequence, targets: event.payload.targets});
    return {
      created_not_first: aggregate.version > 0,
      creation_state_invalid: (event.payload.state ?? initial) !== initial,
    };
  }
  if (aggregate.version === 0) return {creation_missing: true};
  if (!event.event_type.endsWith('_state_changed')) return {};
  const findings = changeFindings(event, aggregate, all);
  Object.assign(aggregate, {state: event.payload.to, changed: sequence});
  return findings;
}

/** What is wrong with a stream, as `<finding> at <event id>`. It passes if nothing is. */
export function certify(events: any[]): string[] {
  const all = new Map<string, Aggregate>();
  let previous = -1n;
  return events.flatMap(event => {
    const {aggregate_type: kind, aggregate_id: id, idempotency_key: key} = event;
    if (Event(event) instanceof type.errors) return [`envelope_malformed at ${event.event_id}`];
    const aggregate = all.get(`${kind}/${id}`) ?? {version: 0, keys: new Set()};
    all.set(`${kind}/${id}`, aggregate);
    const findings = {
      ...envelopeFindings(event, aggregate, previous),
      ...(kind in edges && machineFindings(event, aggregate, all)),
    };
    previous = BigInt(event.global_sequence);
    aggregate.version = event.aggregate_version;
    if (key !== undefined) aggregate.keys.add(key);
    return Object.keys(findings)
      .filter(finding => findings[finding])
      .map(finding => `${finding} at ${event.event_id}`);
  });
}
