// Anthropic's Messages format, which Claude Code speaks.
import {badRequest, blocksOf, type Format, type Message, newId, sendEvent, textOf} from './mock-model-format.js';

function messageOf(role: Message['role'], block: any): Message[] {
  if (block.type === 'tool_use') return [{role, text: JSON.stringify(block.input)}];
  if (block.type === 'tool_result') return [{role: 'tool', text: textOf(block.content)}];
  return block.type === 'text' ? [{role, text: block.text}] : [];
}

const envelope = (model: string) => ({id: newId('msg'), type: 'message', role: 'assistant', model});

export const anthropic: Format = {
  path: /\/messages(\/count_tokens)?$/,
  hear: body => ({
    model: body.model,
    effort: body.output_config?.effort,
    system: textOf(body.system),
    messages: body.messages.flatMap(({role, content}: any) =>
      blocksOf(content).flatMap(block => messageOf(role === 'assistant' ? role : 'user', block)),
    ),
    images: body.messages.flatMap(({content}: any) => blocksOf(content).flatMap(block => block.source?.data ?? [])),
    tools: (body.tools ?? []).map((tool: any) => tool.name),
  }),
  whole(body, path) {
    if (path.endsWith('count_tokens')) return {input_tokens: 1};
    if (body.stream) return;
    const usage = {input_tokens: 0, output_tokens: 0};
    return {...envelope(body.model), content: [{type: 'text', text: 'ok'}], stop_reason: 'end_turn', usage};
  },
  reply(response, model, {input, output, cached}) {
    const send = (type: string, data: object = {}) => sendEvent(response, {type, ...data});
    let index = -1;
    const closeBlock = () => index >= 0 && send('content_block_stop', {index});
    const block = (content_block: object, ...deltas: object[]) => {
      closeBlock();
      send('content_block_start', {index: ++index, content_block});
      for (const delta of deltas) send('content_block_delta', {index, delta});
    };
    const usage = {input_tokens: input, cache_read_input_tokens: cached, output_tokens: 1};
    send('message_start', {message: {...envelope(model), content: [], stop_reason: null, usage}});
    return {
      think: thinking =>
        block(
          {type: 'thinking', thinking: ''},
          {type: 'thinking_delta', thinking},
          {type: 'signature_delta', signature: 'mock'},
        ),
      say: text => block({type: 'text', text: ''}, {type: 'text_delta', text}),
      end(call) {
        if (call) {
          const start = {type: 'tool_use', id: call.id ?? newId('toolu'), name: call.name, input: {}};
          block(start, {type: 'input_json_delta', partial_json: JSON.stringify(call.input)});
        }
        closeBlock();
        send('message_delta', {delta: {stop_reason: call ? 'tool_use' : 'end_turn'}, usage: {output_tokens: output}});
        send('message_stop');
      },
    };
  },
  overflow: response =>
    badRequest(response, {
      type: 'invalid_request_error',
      message: 'prompt is too long: 2000001 tokens > 200000 maximum',
    }),
  run: command => ({name: 'Bash', input: {command}}),
  write: (file_path, content) => ({name: 'Write', input: {file_path, content}}),
};
