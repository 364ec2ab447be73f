// OpenAI's Responses format, which Codex speaks.
import {
  base64Of,
  blocksOf,
  type Call,
  type Format,
  type Message,
  newId,
  sendEvent,
  textOf,
} from './mock-model-format.js';

const isSystem = (item: any) => item.role === 'developer' || item.role === 'system';

function messageOf(item: any): Message[] {
  if (item.type?.endsWith('_call')) return [{role: 'assistant', text: item.arguments ?? item.input}];
  if (item.type?.endsWith('_call_output')) return [{role: 'tool', text: textOf(item.output)}];
  return item.role && !isSystem(item) ? [{role: item.role, text: textOf(item.content)}] : [];
}

/** A tool inside a namespace is named `namespace/tool` here. */
const namesOf = (tool: any): string[] =>
  tool.tools?.map((inner: any) => `${tool.name}/${inner.name}`) ?? [tool.name ?? tool.type];

/** The models of Codex's own catalogue reach their tools through a script. */
const run = (cmd: string, tools: string[]): Call =>
  tools.includes('exec_command')
    ? {name: 'exec_command', input: {cmd}}
    : {name: 'exec', input: {script: `text(await tools.exec_command(${JSON.stringify({cmd})}))`}};

function itemOf({id = newId('call'), name: fullName, input}: Call) {
  const [name, namespace] = fullName.split('/').reverse();
  const item = {call_id: id, name, namespace};
  if ('script' in input) return {...item, type: 'custom_tool_call', input: input.script};
  return {...item, type: 'function_call', arguments: JSON.stringify(input)};
}

export const responses: Format = {
  path: /\/responses$/,
  hear: body => ({
    model: body.model,
    effort: body.reasoning?.effort,
    system: [body.instructions, ...body.input.filter(isSystem).map((item: any) => textOf(item.content))].join('\n'),
    messages: body.input.flatMap(messageOf),
    images: body.input
      .flatMap((item: any) => blocksOf(item.content))
      .flatMap((block: any) => (block.image_url ? base64Of(block.image_url) : [])),
    // The models of Codex's own catalogue get their tools as an input item.
    tools: [body, ...body.input].flatMap(item => item.tools ?? []).flatMap(namesOf),
  }),
  reply(response, _model, {input, output, cached}) {
    const id = newId('resp');
    const send = (type: string, data: object) => sendEvent(response, {type: `response.${type}`, ...data});
    let message: object | undefined;
    send('created', {response: {id}});
    return {
      think(text) {
        const item = {type: 'reasoning', id: newId('rs'), summary: []};
        send('output_item.added', {item});
        send('reasoning_summary_text.delta', {item_id: item.id, summary_index: 0, delta: text});
        send('output_item.done', {item: {...item, summary: [{type: 'summary_text', text}]}});
      },
      say(text) {
        const item = {type: 'message', role: 'assistant', id: newId('msg'), content: []};
        send('output_item.added', {item});
        send('output_text.delta', {item_id: item.id, delta: text});
        message = {...item, content: [{type: 'output_text', text}]};
      },
      end(call) {
        if (message) send('output_item.done', {item: message});
        if (call) send('output_item.done', {item: itemOf(call)});
        const usage = {
          input_tokens: input + cached,
          input_tokens_details: {cached_tokens: cached},
          output_tokens: output,
          total_tokens: input + cached + output,
        };
        send('completed', {response: {id, usage}});
      },
    };
  },
  overflow(response) {
    const error = {code: 'context_length_exceeded', message: 'Your input exceeds the context window of this model.'};
    response.writeHead(200, {'content-type': 'text/event-stream'});
    sendEvent(response, {type: 'response.failed', response: {id: newId('resp'), error}});
    response.end();
  },
  run,
  write(path, content, tools) {
    const lines = content.replace(/\n$/, '').replace(/^/gm, '+');
    return run(`apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch\nPATCH`, tools);
  },
};
