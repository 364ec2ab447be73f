// Google's generateContent format, which Gemini CLI speaks.
import {badRequest, type Format, type Message, sendEvent, textOf} from './mock-model-format.js';

function messageOf(role: string, part: any): Message[] {
  if (part.functionCall) return [{role: 'assistant', text: JSON.stringify(part.functionCall.args)}];
  if (part.functionResponse) return [{role: 'tool', text: JSON.stringify(part.functionResponse.response)}];
  return part.text === undefined ? [] : [{role: role === 'model' ? 'assistant' : 'user', text: part.text}];
}

const candidates = (parts: object[], finishReason?: string) => [{content: {role: 'model', parts}, finishReason}];

export const gemini: Format = {
  path: /\/models\/[^/]+:\w+$/,
  hear: ({contents = [], tools = [], systemInstruction, generationConfig}, path) => ({
    model: path.slice(path.lastIndexOf('/') + 1, path.lastIndexOf(':')),
    effort: generationConfig?.thinkingConfig?.thinkingLevel?.toLowerCase(),
    system: textOf(systemInstruction?.parts),
    messages: contents.flatMap(({role, parts}: any) => parts.flatMap((part: any) => messageOf(role, part))),
    images: contents.flatMap(({parts}: any) => parts.flatMap((part: any) => part.inlineData?.data ?? [])),
    tools: tools.flatMap((tool: any) => tool.functionDeclarations ?? []).map((tool: any) => tool.name),
  }),
  whole(_body, path) {
    if (path.endsWith(':countTokens')) return {totalTokens: 1};
    if (!path.endsWith(':generateContent')) return;
    // The router, which picks a model for `auto`, is the one caller that does not stream.
    return {candidates: candidates([{text: '{"complexity_reasoning":"plain","complexity_score":10}'}], 'STOP')};
  },
  reply: (response, modelVersion, {input, output, cached}) => ({
    think: text => sendEvent(response, {candidates: candidates([{text, thought: true}])}),
    say: text => sendEvent(response, {candidates: candidates([{text}])}),
    end: call =>
      sendEvent(response, {
        modelVersion,
        candidates: candidates(
          [call ? {functionCall: {id: call.id, name: call.name, args: call.input}} : {text: ''}],
          'STOP',
        ),
        usageMetadata: {
          promptTokenCount: input + cached,
          cachedContentTokenCount: cached,
          candidatesTokenCount: output,
          totalTokenCount: input + cached + output,
        },
      }),
  }),
  overflow: response =>
    badRequest(response, {
      code: 400,
      status: 'INVALID_ARGUMENT',
      message: 'The input token count (2000001) exceeds the maximum number of tokens allowed (1048576).',
    }),
  run: command => ({name: 'run_shell_command', input: {command}}),
  write: (file_path, content) => ({name: 'write_file', input: {file_path, content}}),
};
