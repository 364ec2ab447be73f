// OpenAI's Chat Completions format, which pi and opencode speak.
import {badRequest, base64Of, blocksOf, type Format, newId, sendEvent, textOf} from './mock-model-format.js';

const isSystem = ({role}: any) => role === 'system' || role === 'developer';

export const chat: Format = {
  path: /\/chat\/completions$/,
  hear: body => ({
    model: body.model,
    effort: body.reasoning_effort,
    system: textOf(body.messages.filter(isSystem).flatMap(({content}: any) => blocksOf(content))),
    messages: body.messages
      .filter((message: any) => !isSystem(message))
      .map(({role, content, tool_calls = []}: any) => ({
        role,
        text: textOf(content) + tool_calls.map((call: any) => call.function.arguments).join('\n'),
      })),
    images: body.messages
      .flatMap(({content}: any) => blocksOf(content))
      .flatMap((block: any) => (block.image_url ? base64Of(block.image_url.url) : [])),
    tools: (body.tools ?? []).map((tool: any) => tool.function.name),
  }),
  reply(response, model, {input, output, cached}) {
    const id = newId('chat');
    const send = (delta: object, finish_reason?: string, usage?: object) =>
      sendEvent(response, {
        id,
        object: 'chat.completion.chunk',
        model,
        choices: [{index: 0, delta, finish_reason}],
        usage,
      });
    send({role: 'assistant'});
    return {
      think: reasoning_content => send({reasoning_content}),
      say: content => send({content}),
      end(call) {
        if (call) {
          const named = {name: call.name, arguments: JSON.stringify(call.input)};
          send({tool_calls: [{index: 0, id: call.id ?? newId('call'), type: 'function', function: named}]});
        }
        send({}, call ? 'tool_calls' : 'stop', {
          prompt_tokens: input + cached,
          prompt_tokens_details: {cached_tokens: cached},
          completion_tokens: output,
          total_tokens: input + cached + output,
        });
        response.write('data: [DONE]\n\n');
      },
    };
  },
  overflow: response =>
    badRequest(response, {
      type: 'invalid_request_error',
      code: 'context_length_exceeded',
      message: 'Your input exceeds the context window of this model.',
    }),
  run: command => ({name: 'bash', input: {command, description: 'Runs a command'}}),
  // Both engines name the tool `write`. Only opencode has `todowrite`, and it calls the path `filePath`.
  write: (path, content, tools) => ({
    name: 'write',
    input: {[tools.includes('todowrite') ? 'filePath' : 'path']: path, content},
  }),
};
