// Apart from the adapters, so that listing the engines loads none of them.
import type {Traits} from './engine.js';

const native = [
  'create_session',
  'prompt',
  'steer',
  'abort',
  'resolve_approval',
  'set_model',
  'set_reasoning_effort',
  'compact_session',
  'fork_session',
];

/** Follow-ups are left to the supervisor: each engine treats its own queue differently after an abort. */
export const nativeTraits = (reportsCost: boolean | undefined): Traits => ({
  native,
  refuses: [],
  remembers: true,
  reportsCost,
});
