import {isTerminal, type Machine, machines, statesOf} from '../contract/kernel/machines.js';
import type {LoggedEvent} from '../contract/log.js';

const governed = new Map<string, Machine>(Object.entries(machines));

const creations = new Set(['task_created', 'attempt_created', 'message_sent', 'command_issued']);

interface Change {
  to?: string;
  receipt_id?: string;
  outcome?: string;
}

function changeOf({event_type, aggregate_type, payload}: LoggedEvent): Change | undefined {
  const {to, receipt_id, outcome} = payload as Change;
  if (event_type === 'command_outcome_recorded') return {to: 'verification_complete', outcome};
  return event_type === `${aggregate_type}_transitioned` ? {to, receipt_id} : undefined;
}

/**
 * Rewrites the log as the stream that GridWork's certifier checks, in which each change names the state that it left.
 * Give it every event, in order. It remembers only the aggregates that are between their first and last states.
 */
export function gwkRewriter(): (event: LoggedEvent) => LoggedEvent {
  const states = new Map<string, string>();
  return event => {
    const {aggregate_type: type, aggregate_id: id} = event;
    const machine = governed.get(type);
    if (!machine) return event;
    if (creations.has(event.event_type)) return {...event, event_type: `${type}_created`};
    const change = changeOf(event);
    if (change?.to === undefined) return event;

    const key = `${type}:${id}`;
    const from = states.get(key) ?? statesOf(machine)[0];
    if (isTerminal(machine, change.to)) states.delete(key);
    else states.set(key, change.to);
    return {...event, event_type: `${type}_state_changed`, payload: {from, ...change}};
  };
}
