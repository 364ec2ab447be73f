// Kills real daemons at seeded moments under load, two at a time on one store, and then holds the store to all that
// their clients were told.
import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {isDeepStrictEqual} from 'node:util';
import type {ExecutionContext} from 'ava';
import {v7} from 'uuid';
import {Daemon, Refused, sandbox} from '../support/daemon.js';
import {fakeEngine, logOf, script} from '../support/fake.js';
import {survivors} from '../support/processes.js';
import {Random} from '../support/random.js';
import {checkRecords} from '../support/replay.js';
import {scratch} from '../support/scratch.js';
import {readLog, verified} from './support.js';

/** What clients were told before their daemons died. */
class Told {
  readonly events: any[] = [];
  readonly records: any[] = [];
  readonly commandIds: string[] = [];
  readonly sessions: string[] = [];
  /** Every message that was sent, by the file that its tool call writes. */
  readonly messages = new Map<string, {text: string; sessionId: string; isAccepted: boolean}>();

  async command(daemon: Daemon, type: string, params: object) {
    const commandId = v7();
    const result = await daemon.call(`agent/${type}`, {...params, commandId});
    this.commandIds.push(commandId);
    return result;
  }

  async send(daemon: Daemon, sessionId: string) {
    const file = v7();
    const text = script({say: 'Writing.'}, {write: file, ask: true}, {say: 'Done.'});
    const message = {text, sessionId, isAccepted: false};
    this.messages.set(file, message);
    await this.command(daemon, 'follow_up', {sessionId, text});
    message.isAccepted = true;
  }
}

async function writeTasks(daemon: Daemon, told: Told) {
  for (;;) told.events.push(...(await daemon.call('kernel/create_task', {task_id: v7()})).events);
}

/** Carries on the session that the last daemon died in, or starts one. Each answer is followed by one more message. */
async function converse(daemon: Daemon, told: Told, sessions: string[], random: Random) {
  if (sessions.length === 0 || random.chance(0.3)) {
    sessions.push((await told.command(daemon, 'create_session', {profileId: 'fake'})).sessionId);
    told.sessions.push(sessions.at(-1)!);
  }
  const sessionId = sessions.at(-1)!;
  await daemon.call('agent/state', {sessionId});
  for (let from = 0; ; ) {
    await told.send(daemon, sessionId);
    const asked = await daemon.notified('agent/record', ({type}) => type === 'approval_requested', from);
    from = daemon.notifications.length;
    const decision = random.chance(0.8) ? 'allow_once' : 'deny';
    await told.command(daemon, 'resolve_approval', {sessionId, approvalId: asked.payload.approvalId, decision});
  }
}

/** Counted in records and not in time, so that a slow machine reaches the same places. A tenth die while starting. */
async function momentOfDeath(daemon: Daemon, random: Random) {
  if (random.chance(0.1)) return sleep(random.below(250));
  let left = random.below(40);
  await daemon.notified('agent/record', () => left-- === 0);
  await sleep(random.below(4));
}

async function killInTurn(t: ExecutionContext, start: () => Daemon, told: Told, kills: number, random: Random) {
  const sessions: string[] = [];
  for (let count = 0; count < kills; count++) {
    const daemon = start();
    const load = [writeTasks(daemon, told), writeTasks(daemon, told), converse(daemon, told, sessions, random)];
    const ends = Promise.all(load.map(work => work.catch(error => error)));
    await Promise.race([momentOfDeath(daemon, random), ...load]);
    t.deepEqual([await daemon.kill(), daemon.stderr], [{code: null, signal: 'SIGKILL'}, '']);
    t.deepEqual(
      (await ends).filter(error => error instanceof Refused),
      [],
    );
    told.records.push(...daemon.received('agent/record'));
  }
}

const payloads = (log: any[], type: string) => log.filter(each => each.event_type === type).map(each => each.payload);

function checkLog(t: ExecutionContext, told: Told, log: any[]) {
  const lost = told.events.filter(event => !isDeepStrictEqual(log[event.global_sequence - 1], event));
  t.deepEqual(lost, []);
  const answered = new Set(payloads(log, 'command_answered').map(({commandId}) => commandId));
  t.deepEqual(
    told.commandIds.filter(id => !answered.has(id)),
    [],
  );
  const finished = payloads(log, 'run_finished').map(({result}) => result.runId);
  const started = payloads(log, 'run_started').map(({runId}) => runId);
  t.deepEqual(finished.sort(), started.sort());
}

async function checkSession(t: ExecutionContext, reader: Daemon, told: Told, sessionId: string, prompts: string[]) {
  const {queued} = await reader.call('agent/state', {sessionId});
  const {records} = await reader.call('agent/records', {sessionId, limit: 65_536});
  checkRecords(records);
  for (const record of told.records) if (record.sessionId === sessionId) t.deepEqual(records[record.sequence], record);
  const payloadsOf = (type: string): any[] => records.flatMap((each: any) => (each.type === type ? each.payload : []));
  const userMessages = payloadsOf('message_committed').filter(({message}) => message.type === 'user');
  for (const [file, {text, isAccepted, ...sent}] of told.messages) {
    if (sent.sessionId !== sessionId) continue;
    const naming = (items: unknown[]): any[] => items.filter(item => JSON.stringify(item).includes(file));
    const delivered = naming(userMessages).length;
    t.true((isAccepted ? [1] : [0, 1]).includes(delivered + naming(queued).length), `${file} is kept once`);
    t.true(prompts.filter(prompt => prompt === text).length <= delivered, `${file} is heard only as recorded`);
    if (!existsSync(join(reader.cwd, file))) continue;
    const [{toolCallId}] = naming(payloadsOf('tool_call_requested'));
    const {approvalId} = payloadsOf('approval_requested').find(each => each.toolCallId === toolCallId);
    const receipt = {projection: 'receipt', id: `approval:${approvalId}`};
    t.like(await reader.call('kernel/get_projection', receipt), {record: {receipt: {to: 'allow'}}});
  }
}

/** Returns what the kills came to. */
export async function killAndCheck(t: ExecutionContext, kills: number, seed: number | string) {
  const engineLog = join(scratch(), 'engine.log');
  const box = sandbox(t, {config: {engines: {fake: fakeEngine({log: engineLog})}}});
  const start = () => new Daemon(t, box);
  const told = new Told();
  const shares = [Math.floor(kills / 2), Math.ceil(kills / 2)];
  await Promise.all(shares.map((share, lane) => killInTurn(t, start, told, share, new Random(`${seed} ${lane}`))));

  const heard = logOf(engineLog);
  t.deepEqual(await survivors(heard.filter(({started}) => started).map(({pid}) => pid)), []);
  const prompts = heard.filter(({method}) => method === 'session/prompt').map(({params}) => params.prompt.at(-1).text);
  const reader = start();
  for (const sessionId of told.sessions) await checkSession(t, reader, told, sessionId, prompts);
  const log = await readLog(reader);
  checkLog(t, told, log);
  await reader.end();
  await verified(t, box);
  return {
    kills,
    'acknowledged commands': told.events.length + told.commandIds.length,
    'records seen by clients': told.records.length,
    'runs recovered': payloads(log, 'run_finished').filter(({result}) => result.error?.code === 'daemon_died').length,
    'tools that ran': [...told.messages.keys()].filter(file => existsSync(join(box.cwd, file))).length,
  };
}
