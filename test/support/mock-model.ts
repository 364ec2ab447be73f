// A model server on loopback for real engines. A test scripts it by keyword and judges by what it received.
import {EventEmitter, once} from 'node:events';
import {createServer, type IncomingMessage, type ServerResponse} from 'node:http';
import type {AddressInfo} from 'node:net';
import {json} from 'node:stream/consumers';
import {anthropic} from './mock-model-anthropic.js';
import {chat} from './mock-model-chat.js';
import type {Call, Format, Heard, Tokens} from './mock-model-format.js';
import {gemini} from './mock-model-gemini.js';
import {responses} from './mock-model-responses.js';

/** One reply of the model. */
export interface Step {
  think?: string;
  say?: string;
  /** After `say` has streamed, the reply stays open until this settles or the engine hangs up. */
  hold?: Promise<unknown>;
  run?: string;
  write?: {path: string; content: string};
  /** Calls the offered tool whose name ends like this. */
  call?: Call;
  /** The id of the step's call, in place of a fresh one. */
  callId?: string;
  /** An HTTP status. As the last step it answers every retry too. */
  fail?: number | 'overflow';
  usage?: Partial<Tokens>;
}

export interface ModelRequest extends Heard {
  /** `side` is a title, a routing question or a probe. */
  purpose: 'turn' | 'compaction' | 'side';
  /** The text of every message, for asking whether something is in the context. */
  text: string;
  /** The keyword whose step answered it. */
  keyword?: string;
  /** What the mock reported, once the reply was whole. */
  reported?: Tokens;
  body: any;
}

export const summary = 'A short account of the work so far.';
export const defaultUsage: Tokens = {input: 100, output: 20, cached: 0};

const formats = [responses, anthropic, chat, gemini];
const compactionMarks =
  /CONTEXT CHECKPOINT COMPACTION|<summary>|<state_snapshot>|context summarization assistant|anchored summary|summarizing conversations|Write a summary of this conversation/i;

/** For `Step.hold`. */
export function gate() {
  let release = () => {};
  const hold = new Promise<void>(resolve => {
    release = resolve;
  });
  return {hold, release};
}

export class MockModel {
  readonly requests: ModelRequest[] = [];
  readonly #scripts = new Map<string, Step[]>();
  readonly #arrivals = new EventEmitter();
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch(error => response.destroy(error));
  });

  static async start() {
    const model = new MockModel();
    await once(model.#server.listen(0, '127.0.0.1'), 'listening');
    return model;
  }

  get url() {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** The requests that carried the conversation on. */
  get turns() {
    return this.requests.filter(request => request.purpose === 'turn');
  }

  /** The sum of what every whole reply reported. */
  get reported(): Tokens {
    const sum = (key: keyof Tokens) => this.requests.reduce((total, {reported}) => total + (reported?.[key] ?? 0), 0);
    return {input: sum('input'), output: sum('output'), cached: sum('cached')};
  }

  /**
   * While `keyword` is the last one in the user's text, each request takes the next step; after them the model says
   * "ok". Going by the last keyword lets a seeded transcript quote earlier ones. Returns the keyword.
   */
  on(keyword: string, ...steps: Step[]) {
    this.#scripts.set(keyword, steps);
    return keyword;
  }

  /** The first turn, past or future, whose messages hold this text. */
  async received(text: string): Promise<ModelRequest> {
    for (;;) {
      const found = this.turns.find(request => request.text.includes(text));
      if (found) return found;
      await once(this.#arrivals, 'request');
    }
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse) {
    const {pathname} = new URL(incoming.url ?? '/', this.url);
    const format = formats.find(({path}) => incoming.method === 'POST' && path.test(pathname));
    if (!format) return sendJson(response, 404, {error: {message: `no ${pathname} here`}});
    const body = await json(incoming);
    const request = describe(format.hear(body, pathname), body);
    const whole = format.whole?.(body, pathname);
    if (whole) request.purpose = 'side';
    const step = this.#next(request);
    this.requests.push(request);
    this.#arrivals.emit('request');
    if (whole) return sendJson(response, 200, whole);
    if (step.fail) return fail(response, format, step.fail);
    await stream(response, format, request, step);
  }

  #next(request: ModelRequest): Step {
    if (request.purpose === 'compaction') return {say: `<summary>${summary}</summary>`};
    if (request.purpose === 'side') return {say: 'A title', usage: {input: 0, output: 0}};
    const said = request.messages.flatMap(({role, text}) => (role === 'user' ? text : [])).join('\n');
    const [keyword] = [...this.#scripts.keys()]
      .filter(word => said.includes(word))
      .sort((a, b) => said.lastIndexOf(b) - said.lastIndexOf(a));
    const steps = this.#scripts.get(keyword) ?? [];
    request.keyword = keyword;
    return (steps.length === 1 && steps[0].fail ? steps[0] : steps.shift()) ?? {say: 'ok'};
  }
}

function describe(heard: Heard, body: unknown): ModelRequest {
  const text = heard.messages.map(message => message.text).join('\n');
  const lastReply = heard.messages.findLastIndex(({role}) => role === 'assistant');
  const asked = heard.messages.slice(lastReply + 1).at(-1)?.text ?? '';
  const hasTools = heard.tools.length > 0;
  // A summary that is already in the context must not make every later turn look like a compaction.
  const compacts = hasTools
    ? !asked.includes(summary) && compactionMarks.test(asked)
    : compactionMarks.test(heard.system + asked);
  return {...heard, text, body, purpose: compacts ? 'compaction' : hasTools ? 'turn' : 'side'};
}

function sendJson(response: ServerResponse, status: number, body: unknown) {
  response.writeHead(status, {'content-type': 'application/json'}).end(JSON.stringify(body));
}

const failures: Record<number, object> = {
  401: {type: 'authentication_error', status: 'UNAUTHENTICATED', message: 'Invalid API key'},
  429: {type: 'rate_limit_error', status: 'RESOURCE_EXHAUSTED', message: 'Rate limit reached'},
  500: {type: 'api_error', status: 'INTERNAL', message: 'Internal server error'},
};

function fail(response: ServerResponse, format: Format, how: number | 'overflow') {
  if (how === 'overflow') return format.overflow(response);
  sendJson(response, how, {type: 'error', error: {code: how, message: `Status ${how}`, ...failures[how]}});
}

function callOf(format: Format, {tools}: Heard, {run, write, call}: Step): Call | undefined {
  if (run !== undefined) return format.run(run, tools);
  if (write) return format.write(write.path, write.content, tools);
  return call && {...call, name: tools.find(name => name.endsWith(call.name)) ?? call.name};
}

async function stream(response: ServerResponse, format: Format, request: ModelRequest, step: Step) {
  const usage = {...defaultUsage, ...step.usage};
  response.writeHead(200, {'content-type': 'text/event-stream'});
  const reply = format.reply(response, request.model, usage);
  if (step.think) reply.think(step.think);
  if (step.say) reply.say(step.say);
  if (step.hold) await Promise.race([step.hold, once(response, 'close')]);
  if (response.destroyed) return;
  request.reported = usage;
  const call = callOf(format, request, step);
  reply.end(call && {...call, id: step.callId});
  response.end();
}
