// The steps of the scripted engine. `Step` in fake.ts says what each does.
import {existsSync, mkdirSync, readFileSync, writeFileSync} from 'node:fs';
import {dirname, resolve} from 'node:path';
import {flush, request, update, wire, write} from './fake-engine-wire.js';

const options = ['allow_always', 'allow_once', 'reject_once'].map(kind => ({optionId: `${kind}-id`, name: kind, kind}));
const asContent = text => [{type: 'content', content: {type: 'text', text}}];
let calls = 0;

export function resist() {
  wire.staysOnEof = true;
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
}

function say(text, turn) {
  turn.said.push(text);
  update('agent_message_chunk', {content: {type: 'text', text}});
}

/** Waits, unless the turn is cancelled first. */
async function until(turn, done, pollMs) {
  while (!turn.cancelled && !done()) {
    await new Promise(wake => {
      turn.wake = wake;
      if (pollMs) setTimeout(wake, pollMs);
    });
  }
}

async function times(count, turn, action) {
  for (let index = 0; index < count && !turn.cancelled; index++) {
    await action(index);
    if (index % 256 === 255) await flush().then(() => new Promise(setImmediate));
  }
}

async function allowed(toolCall) {
  const {result} = await request('session/request_permission', {toolCall, options});
  return Boolean(result?.outcome.optionId?.startsWith('allow'));
}

/** Announces a call, asks if the step says to, and reports what `work` returns or throws. */
async function tool(step, turn, fields, work) {
  const toolCallId = step.id ?? `call-${++calls}`;
  const call = {toolCallId, ...fields};
  const report = (status, text) => update('tool_call_update', {toolCallId, status, content: asContent(text)});
  update('tool_call', {...call, status: 'pending'});
  if (step.ask && !(await allowed(call))) return turn.cancelled || report('failed', 'denied');
  try {
    const output = await work(text => report('in_progress', text));
    if (!turn.cancelled) report('completed', output);
  } catch (error) {
    report('failed', error.message);
  }
}

async function runCommand(command, turn, progress) {
  const {spawn} = await import('node:child_process');
  const child = spawn('/bin/sh', ['-c', `exec 2>&1\n${command}`], {
    stdio: ['ignore', 'pipe', 'ignore'],
    detached: true,
  });
  let output = '';
  let closed = false;
  progress('');
  child.stdout.setEncoding('utf8').on('data', text => {
    output += text;
  });
  child.on('close', () => {
    closed = true;
    turn.wake();
  });
  await until(turn, () => closed);
  if (!closed) process.kill(-child.pid, 'SIGKILL');
  if (child.exitCode) throw new Error(output);
  return output;
}

/** `{{NAME}}` in a step's text stands for that environment variable. */
const expand = text => text.replace(/\{\{(\w+)\}\}/g, (_, name) => process.env[name] ?? '');

const steps = {
  say({say: text, split}, turn) {
    const whole = expand(text);
    for (const piece of split ? [whole.slice(0, split), whole.slice(split)] : [whole]) say(piece, turn);
  },
  think: ({think}) => update('agent_thought_chunk', {content: {type: 'text', text: expand(think)}}),
  async deltas({deltas, text = 'x'}, turn) {
    for (let left = deltas; left > 0 && !turn.cancelled; left -= 256) {
      for (let index = Math.min(left, 256); index > 0; index--) say(text, turn);
      await flush().then(() => new Promise(setImmediate));
    }
  },
  echo({echo}, turn) {
    const values = {prompt: turn.prompt, context: turn.before, settings: turn.settings, pid: process.pid};
    say(echo === 'prompt' ? turn.prompt : JSON.stringify(values[echo]), turn);
  },
  read: (step, turn) =>
    tool(
      step,
      turn,
      {title: 'read', kind: 'read', rawInput: {path: step.read}, locations: [{path: resolve(step.read)}]},
      () => readFileSync(step.read, 'utf8'),
    ),
  write(step, turn) {
    const [path, newText] = [resolve(step.write), expand(step.text ?? '')];
    const content = [{type: 'diff', path, oldText: existsSync(path) ? readFileSync(path, 'utf8') : null, newText}];
    return tool(step, turn, {title: 'write', kind: 'edit', rawInput: {path}, locations: [{path}], content}, () => {
      mkdirSync(dirname(path), {recursive: true});
      writeFileSync(path, newText);
      return 'written';
    });
  },
  run: (step, turn) =>
    tool(step, turn, {title: 'bash', kind: 'execute', rawInput: {command: step.run}}, progress =>
      runCommand(step.run, turn, progress),
    ),
  tool: (step, turn) =>
    tool(
      step,
      turn,
      {
        title: step.tool,
        kind: step.kind,
        rawInput: step.input ?? {made: 'up'},
        locations: step.locations?.map(path => ({path})),
      },
      async progress => {
        let output = '';
        await times(step.progress ?? 0, turn, index => {
          output += `line ${index}\n`;
          progress(output);
        });
        await play(step.during ?? [], turn);
        if (step.error) throw new Error(expand(step.error));
        return step.output === undefined ? output : expand(step.output);
      },
    ),
  permission: async ({permission}, turn) => say((await allowed(permission)) ? 'allowed' : 'denied', turn),
  async request({request: method, params}, turn) {
    const {result, error} = await request(method, params);
    say(JSON.stringify({result, error}), turn);
  },
  plan: ({plan}) => update('plan', {entries: plan.map(entry => ({priority: 'medium', ...entry}))}),
  usage({usage}, turn) {
    turn.result.usage = {totalTokens: usage.inputTokens + usage.outputTokens, ...usage};
  },
  cost({cost, used = 100, size = 1000}, {session}) {
    session.dollars += cost;
    update('usage_update', {used, size, cost: {amount: session.dollars, currency: 'USD'}});
  },
  wait: ({wait}, turn) => until(turn, () => wait === 'steer' && turn.steered),
  waitFor: ({waitFor}, turn) => until(turn, () => existsSync(waitFor), 10),
  sleep({sleep}, turn) {
    const end = Date.now() + sleep;
    return until(turn, () => Date.now() >= end, Math.min(sleep, 10) || 1);
  },
  touch: ({touch}) => flush().then(() => writeFileSync(touch, String(process.pid))),
  repeat: ({repeat, steps: body}, turn) => times(repeat, turn, () => play(body, turn)),
  together: ({together}, turn) => Promise.all(together.map(step => play([step], turn))),
  stop({stop}, turn) {
    turn.result.stopReason = stop;
  },
  fail({fail, code = -32603, data}) {
    throw {code, message: expand(fail), data};
  },
  async crash({crash}) {
    await flush();
    if (typeof crash === 'string') process.kill(process.pid, crash);
    else process.exit(crash);
  },
  stderr: ({stderr}) => new Promise(done => process.stderr.write(expand(stderr), done)),
  raw: ({raw}) => write(raw),
  update: ({update: {sessionUpdate, ...fields}}) => update(sessionUpdate, fields),
  async longLine({longLine}) {
    for (let left = longLine; left > 0; left -= 2 ** 20) {
      write('x'.repeat(Math.min(left, 2 ** 20)));
      await flush();
    }
    write('\n');
  },
  async child({child: pidFile}) {
    const {spawn} = await import('node:child_process');
    const {pid} = spawn('/bin/sh', ['-c', 'trap "" TERM; exec sleep 600'], {stdio: 'ignore', detached: true});
    writeFileSync(pidFile, String(pid));
  },
};

export async function play(script, turn) {
  for (const step of script) {
    if (turn.cancelled) return;
    const name = Object.keys(step).find(key => key in steps);
    if (!name) throw new Error(`Unknown step ${JSON.stringify(step)}`);
    await steps[name](step, turn);
  }
}
