// Holds a session's records and events to the agent contract. It shares no logic with the code that writes them.
import {isDeepStrictEqual} from 'node:util';
import {type} from 'arktype';
import {AgentEvent} from '../../src/contract/agent/events.js';
import {AgentRecord, type RecordType} from '../../src/contract/agent/records.js';

type Phase = 'requested' | 'must_ask' | 'asked' | 'allowed' | 'denied' | 'started' | 'finished' | 'answered' | 'lost';

interface Call {
  phase: Phase;
  toolName: string;
  outcome?: object;
}

/** Its own records, after those of its source up to `from`. */
interface Branch {
  source?: Branch;
  from?: number;
}

interface Place {
  branch: Branch;
  sequence: number;
}

function demand(holds: unknown, rule: string): asserts holds {
  if (!holds) throw new Error(rule);
}

function inHistory(branch: Branch | undefined, place: Place | undefined): boolean {
  if (!branch || !place) return false;
  return branch === place.branch || (place.sequence <= (branch.from ?? -1) && inHistory(branch.source, place));
}

const outcomeOf = ({isError, content, error}: {isError: boolean; content: unknown; error?: unknown}) => ({
  isError,
  content,
  error,
});

function requireShape(schema: (value: unknown) => unknown, value: unknown) {
  const result = schema(value);
  if (result instanceof type.errors) throw new Error(result.summary);
}

function naming(what: string, item: unknown, check: () => void) {
  try {
    check();
  } catch (error) {
    throw new Error(`${what}: ${(error as Error).message}\n${JSON.stringify(item).slice(0, 2000)}`);
  }
}

/** Replays records one at a time, and throws at the first that breaks a rule. */
export class Replay {
  #count = 0;
  #sessionId = '';
  #activeId = '';
  readonly #ids = new Set<string>();
  readonly #branches = new Map<string, Branch>();
  readonly #records = new Map<string, Place>();
  /** For each message's record, the calls that had no result at that point. */
  readonly #openAt = new Map<string, string[]>();
  readonly #blocks = new Map<string, Place & {request: object}>();
  readonly #calls = new Map<string, Call>();
  /** Declared, with neither a result nor an interruption. */
  readonly #open = new Set<string>();
  readonly #endedRuns = new Set<string>();
  #pending: {approvalId: string; toolCallId: string; from: number; until: number} | undefined;

  add(record: AgentRecord) {
    naming(`record ${this.#count}`, record, () => {
      requireShape(AgentRecord(), record);
      demand(record.sequence === String(this.#count), 'sequences have no gaps');
      demand((record.type === 'session_created') === (this.#count === 0), 'session_created comes once, first');
      this.#claim('record', record.recordId);
      demand(!this.#endedRuns.has(record.correlationId ?? ''), 'a run that has ended writes nothing more');
      (this.#rules[record.type] as (record: AgentRecord) => void)(record);
      const branchId = record.type === 'branch_created' ? record.payload.branchId : this.#activeId;
      demand(record.sessionId === this.#sessionId, 'every record is of one session');
      demand(record.branchId === branchId, `the envelope names branch ${branchId}`);
      this.#records.set(record.recordId, {branch: this.#branches.get(branchId)!, sequence: this.#count});
    });
    this.#count++;
  }

  /** What holds whenever no run is active. */
  requireIdle() {
    demand(!this.#pending, `approval ${this.#pending?.approvalId} was left pending`);
    demand(this.#open.size === 0, `tool calls were left open: ${[...this.#open]}`);
  }

  get #active() {
    return this.#branches.get(this.#activeId)!;
  }

  #claim(kind: string, id: string) {
    demand(!this.#ids.has(`${kind} ${id}`), `${kind} ids are unique`);
    this.#ids.add(`${kind} ${id}`);
  }

  #move(toolCallId: string, from: Phase[], to: Phase) {
    const call = this.#calls.get(toolCallId);
    demand(call && from.includes(call.phase), `the call must be ${from.join(' or ')}, but is ${call?.phase}`);
    call.phase = to;
    if (to === 'answered' || to === 'lost') this.#open.delete(toolCallId);
    return call;
  }

  #endRun(runId: string) {
    demand(!this.#endedRuns.has(runId), 'a run ends once');
    this.#endedRuns.add(runId);
    this.requireIdle();
  }

  readonly #rules: {[T in RecordType]: (record: AgentRecord<T>) => void} = {
    session_created: ({sessionId}) => {
      this.#sessionId = this.#activeId = sessionId;
      this.#branches.set(sessionId, {});
    },
    configuration_changed: () => this.requireIdle(),
    message_committed: ({recordId, payload: {message}}) => {
      this.#claim('message', message.id);
      if (message.type === 'tool_result') {
        const {toolName, outcome} = this.#move(message.toolCallId, ['finished'], 'answered');
        const isSame = toolName === message.toolName && isDeepStrictEqual(outcome, outcomeOf(message));
        demand(isSame, 'a result repeats its finish record');
      }
      for (const block of message.content) {
        if (block.type !== 'tool_call') continue;
        const {toolCallId, toolName} = block;
        this.#claim('tool call', toolCallId);
        const request = {toolCallId, toolName, arguments: block.arguments};
        this.#blocks.set(toolCallId, {branch: this.#active, sequence: this.#count, request});
        this.#open.add(toolCallId);
      }
      this.#openAt.set(recordId, [...this.#open]);
    },
    tool_call_requested: ({payload}) => {
      const block = this.#blocks.get(payload.toolCallId);
      demand(!this.#calls.has(payload.toolCallId), 'a call is requested once');
      const isDeclared = inHistory(this.#active, block) && isDeepStrictEqual(block?.request, payload);
      demand(isDeclared, 'a request equals a tool_call block on the branch');
      this.#calls.set(payload.toolCallId, {phase: 'requested', toolName: payload.toolName});
    },
    policy_decision_recorded: ({payload: {toolCallId, decision}}) => {
      const phases = {allow: 'allowed', deny: 'denied', require_approval: 'must_ask'} as const;
      this.#move(toolCallId, ['requested'], phases[decision]);
    },
    approval_requested: ({timestamp, payload: {approvalId, toolCallId, expiresAt}}) => {
      this.#claim('approval', approvalId);
      this.#move(toolCallId, ['must_ask'], 'asked');
      demand(!this.#pending, 'approvals come one at a time');
      this.#pending = {approvalId, toolCallId, from: Date.parse(timestamp), until: Date.parse(expiresAt)};
      demand(this.#pending.from < this.#pending.until, 'an approval expires later than its record');
    },
    approval_resolved: ({timestamp, payload: {approvalId, decision}}) => {
      demand(this.#pending?.approvalId === approvalId, 'only a pending approval is resolved');
      const {toolCallId, from, until} = this.#pending;
      const [at, denied] = [Date.parse(timestamp), decision.type === 'deny'];
      demand(from <= at && (denied || at < until), 'only a denial may come late');
      this.#move(toolCallId, ['asked'], denied ? 'denied' : 'allowed');
      this.#pending = undefined;
    },
    tool_execution_started: ({payload}) => this.#move(payload.toolCallId, ['allowed'], 'started'),
    tool_execution_finished: ({payload}) => {
      const from: Phase[] = payload.isError ? ['started', 'denied'] : ['started'];
      this.#move(payload.toolCallId, from, 'finished').outcome = outcomeOf(payload);
    },
    tool_execution_interrupted: ({payload}) => this.#move(payload.toolCallId, ['started'], 'lost'),
    run_interrupted: ({payload}) => this.#endRun(payload.runId),
    run_cancelled: ({payload}) => this.#endRun(payload.runId),
    turn_checkpointed: ({payload: {runId, nextAction}}) => {
      if (nextAction === 'finish_run') this.#endRun(runId);
      if (nextAction === 'wait_for_approval') demand(this.#pending, 'a wait has its approval');
    },
    branch_created: ({payload: {sourceBranchId, branchId, fromRecordId}}) => {
      const place = this.#records.get(fromRecordId);
      const open = this.#openAt.get(fromRecordId) ?? [];
      this.requireIdle();
      demand(!this.#branches.has(branchId), 'branch ids are unique');
      demand(sourceBranchId === this.#activeId, 'a fork starts from the active branch');
      demand(place && inHistory(this.#active, place), "a fork starts within its source's history");
      demand(
        open.every(toolCallId => this.#calls.get(toolCallId)?.phase === 'lost'),
        'a fork does not part a call from its result',
      );
      this.#branches.set(branchId, {source: this.#active, from: place.sequence});
    },
    active_branch_changed: ({payload: {branchId}}) => {
      demand(this.#branches.has(branchId), 'the branch exists');
      this.#activeId = branchId;
    },
    session_compacted: ({payload: {summary, compactedThroughRecordId}}) => {
      this.#claim('message', summary.id);
      const place = this.#records.get(compactedThroughRecordId);
      demand(inHistory(this.#active, place), "a compaction goes through a record of the active branch's history");
    },
  };
}

/** All of one session's records, from the first. `idle`: it has no run, so nothing may be left open. */
export function checkRecords(records: readonly AgentRecord[], {idle = true} = {}) {
  const replay = new Replay();
  for (const record of records) replay.add(record);
  if (idle) replay.requireIdle();
}

/**
 * The events of one session as one connection got them. `idle`: every run that it saw has ended, and it read to the
 * end. A run that was under way when it subscribed needs no `run_started`.
 */
export function checkEvents(events: readonly AgentEvent[], {idle = true} = {}) {
  const eventIds = new Set<string>();
  const finished = new Set<string>();
  let last = -1n;
  let current: string | undefined;
  for (const [index, event] of events.entries()) {
    naming(`event ${index}`, event, () => {
      requireShape(AgentEvent(), event);
      demand(BigInt(event.sequence) > last, `sequences rise, and the last was ${last}`);
      demand(!eventIds.has(event.eventId), 'event ids are unique');
      last = BigInt(event.sequence);
      eventIds.add(event.eventId);
      const {runId} = event;
      if (runId === undefined) return;
      demand(!finished.has(runId), 'nothing of a run follows its run_finished');
      if (event.type === 'run_started') demand(current === undefined, `run ${current} has had no run_finished`);
      else
        demand(
          runId === current || (current === undefined && finished.size === 0),
          'the event is of the run that started last',
        );
      current = event.type === 'run_finished' ? undefined : runId;
      if (event.type === 'run_finished') finished.add(runId);
    });
  }
  if (idle) demand(current === undefined, `run ${current} has had no run_finished`);
}
