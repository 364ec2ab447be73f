/** The states that each state may move to. The first state is the initial one; one with no way out is terminal. */
export type Machine<State extends string = string> = Readonly<Record<State, readonly State[]>>;

const machine = <State extends string>(edges: Record<State, NoInfer<State>[]>): Machine<State> => edges;

export const machines = {
  task: machine({
    submitted: ['working', 'canceled'],
    working: ['input_required', 'completed', 'failed', 'canceled'],
    input_required: ['working', 'canceled'],
    completed: [],
    failed: [],
    canceled: [],
  }),
  attempt: machine({
    queued: ['leased', 'canceled'],
    leased: ['starting', 'canceled'],
    starting: ['running', 'failed', 'unknown', 'canceling'],
    running: ['blocked', 'canceling', 'failed', 'unknown', 'succeeded'],
    blocked: ['running', 'canceling', 'failed', 'unknown'],
    canceling: ['canceled', 'unknown'],
    succeeded: [],
    failed: [],
    canceled: [],
    unknown: [],
  }),
  message: machine({
    accepted: ['delivered', 'dead_letter'],
    delivered: ['acknowledged', 'dead_letter'],
    acknowledged: ['applied', 'rejected', 'dead_letter'],
    applied: [],
    rejected: [],
    dead_letter: [],
  }),
  command: machine({
    issued: ['targeted'],
    targeted: ['signaled'],
    signaled: ['verification_complete'],
    verification_complete: [],
  }),
};

export type TaskState = keyof typeof machines.task;
export type AttemptState = keyof typeof machines.attempt;

export const statesOf = <State extends string>(edges: Machine<State>): State[] => Object.keys(edges) as State[];

export const isTerminal = <State extends string>(edges: Machine<State>, state: State): boolean =>
  edges[state].length === 0;

/** The kind of actor that may take an attempt between running and blocked. */
export const livenessProducer = 'liveness_producer';

export const isLivenessFlip = (from: AttemptState, to: AttemptState): boolean =>
  (from === 'running' && to === 'blocked') || (from === 'blocked' && to === 'running');
