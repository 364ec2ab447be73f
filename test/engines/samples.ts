// One well-formed message of each kind that an adapter reads during a turn.
const said = {type: 'text', text: 'words'};
const image = {type: 'image', mimeType: 'image/png', data: 'AA=='};

const update = (sessionUpdate: string, fields: object) => ({
  method: 'session/update',
  params: {sessionId: 'session', update: {sessionUpdate, ...fields}},
});
const acpCall = {
  toolCallId: 'call',
  title: 'bash',
  kind: 'execute',
  rawInput: {command: ['ls'], path: 'a'},
  locations: [{path: 'a'}],
  content: [
    {type: 'diff', path: 'a', oldText: 'b', newText: 'c'},
    {type: 'content', content: said},
    {type: 'content', content: image},
  ],
};
const choices = [{group: 'all', options: [{value: 'acme/Large', name: 'Large'}]}];

const acp = [
  update('agent_message_chunk', {content: said, messageId: 'message'}),
  update('agent_thought_chunk', {content: {type: 'resource', resource: {uri: 'file:///a'}}}),
  update('tool_call', {...acpCall, status: 'pending'}),
  update('tool_call_update', {...acpCall, status: 'in_progress'}),
  update('tool_call_update', {toolCallId: 'call', status: 'completed', rawOutput: {output: 'out'}}),
  update('plan', {entries: [{content: 'look', status: 'pending', priority: 'low'}]}),
  update('usage_update', {used: 1, size: 2, cost: {amount: 0.5, currency: 'USD'}}),
  update('cursor_update', {cursorId: 'cursor', anchor: {position: 'after'}}),
  update('compaction_update', {status: 'failed', error: 'no', summary: [said]}),
  update('available_commands_update', {availableCommands: [{name: 'compact', input: {}}]}),
  update('config_option_update', {
    configOptions: [{id: 'model', category: 'model', currentValue: 'acme/Large', options: choices}],
  }),
  {
    id: 1,
    method: 'session/request_permission',
    params: {toolCall: acpCall, options: [{optionId: 'yes', kind: 'allow_once'}]},
  },
  {id: 2, method: 'fs/read_text_file', params: {path: 'a'}},
  {id: 'stray', error: {code: 429, message: 'Slow down', data: {details: 'retry in 3s'}}},
];

const note = (method: string, params: object) => ({method, params: {threadId: 'thread', turnId: 'turn', ...params}});
const codexItems = [
  {type: 'agentMessage', id: 'message', text: 'words'},
  {type: 'commandExecution', id: 'call', command: 'ls', cwd: '/', status: 'failed', aggregatedOutput: 'out'},
  {type: 'fileChange', id: 'patch', changes: [{path: 'a', kind: {type: 'update', move_path: 'b'}, diff: '@@'}]},
  {
    type: 'mcpToolCall',
    id: 'mcp',
    server: 'vault',
    tool: 'reveal',
    arguments: {a: 1},
    result: {content: [said, image]},
  },
  {type: 'webSearch', id: 'search', query: 'what'},
];
const codexError = {message: 'Reconnecting 1/5', codexErrorInfo: {httpConnectionFailed: {httpStatusCode: 500}}};
const codexTokens = {inputTokens: 9, cachedInputTokens: 2, outputTokens: 3, totalTokens: 12};

const codex = [
  ...codexItems.flatMap(item => [note('item/started', {item}), note('item/completed', {item})]),
  note('item/agentMessage/delta', {delta: 'words'}),
  note('item/reasoning/textDelta', {delta: 'hm'}),
  note('item/commandExecution/outputDelta', {itemId: 'call', delta: 'out'}),
  note('turn/plan/updated', {plan: [{step: 'look', status: 'inProgress'}]}),
  note('thread/tokenUsage/updated', {tokenUsage: {total: codexTokens, last: codexTokens, modelContextWindow: 99}}),
  note('error', {willRetry: true, error: codexError}),
  {
    id: 1,
    ...note('item/commandExecution/requestApproval', {itemId: 'call', approvalId: null, command: 'ls', cwd: '/'}),
  },
  {id: 2, ...note('item/fileChange/requestApproval', {itemId: 'patch'})},
  {
    id: 3,
    ...note('mcpServer/elicitation/request', {serverName: 'vault', _meta: {codex_approval_kind: 'mcp_tool_call'}}),
  },
];

const stream = (event: object) => ({type: 'stream_event', parent_tool_use_id: null, event});
const control = (request: object) => ({type: 'control_request', request_id: 'request', request});
const claudeTokens = {input_tokens: 9, output_tokens: 3, cache_read_input_tokens: 2};
const claudeUses = [
  {type: 'tool_use', id: 'call', name: 'Edit', input: {file_path: '~/a', old_string: 'b', new_string: 'c'}},
  {type: 'tool_use', id: 'plan', name: 'TodoWrite', input: {todos: [{content: 'look', status: 'pending'}]}},
];

const claude = [
  stream({type: 'message_start', message: {id: 'message', usage: claudeTokens}}),
  stream({type: 'content_block_delta', delta: {text: 'words', thinking: 'hm'}}),
  stream({type: 'message_delta', delta: {stop_reason: 'tool_use'}, usage: claudeTokens}),
  stream({type: 'message_stop'}),
  {
    type: 'assistant',
    uuid: 'uuid',
    message: {id: 'other', model: 'large', content: [said, ...claudeUses], usage: claudeTokens},
  },
  {type: 'user', message: {content: [{type: 'tool_result', tool_use_id: 'call', is_error: false, content: [said]}]}},
  {
    type: 'system',
    subtype: 'api_retry',
    attempt: 1,
    max_retries: 9,
    retry_delay_ms: 5.5,
    error: 'overloaded',
    error_status: 529,
  },
  {type: 'rate_limit_event', rate_limit_info: {status: 'rejected', resetsAt: 1}},
  control({subtype: 'can_use_tool', tool_use_id: 'command', tool_name: 'Bash', input: {command: 'ls'}}),
  control({
    subtype: 'hook_callback',
    input: {tool_use_id: 'write', tool_name: 'Write', tool_input: {file_path: 'a', content: 'b'}},
  }),
];

const piCall = {toolCallId: 'call', toolName: 'edit', args: {path: 'file:///a', edits: [{oldText: 'b', newText: 'c'}]}};
const piTokens = {input: 9, output: 3, cacheRead: 2, totalTokens: 14, cost: {total: 0.5}};

const pi = [
  {type: 'message_update', assistantMessageEvent: {type: 'text_delta', delta: 'words'}},
  {type: 'message_end', message: {role: 'assistant', stopReason: 'error', errorMessage: '429: slow', usage: piTokens}},
  {type: 'tool_execution_start', ...piCall},
  {type: 'tool_execution_update', toolCallId: 'call', partialResult: {content: [said]}},
  {type: 'tool_execution_end', toolCallId: 'call', isError: false, result: {content: [said, image]}},
  {type: 'auto_retry_start', attempt: 1, maxAttempts: 3, delayMs: 5},
  {type: 'compaction_end', result: {usage: piTokens}},
  {
    type: 'extension_ui_request',
    id: 'request',
    method: 'confirm',
    title: 'roundhouse-approval',
    message: JSON.stringify(piCall),
  },
  {type: 'extension_ui_request', method: 'notify', message: 'note'},
  {type: 'extension_error', event: 'tool_call', error: 'broken'},
];

export const samples = {acp, codex, claude, pi};

/** Messages that end a turn, and so go last. */
export const endings = {
  acp: [{method: 'session/update', params: {}}],
  codex: [note('turn/completed', {turn: {id: 'turn', status: 'failed', error: codexError}})],
  claude: [
    {
      type: 'result',
      is_error: true,
      errors: ['no'],
      api_error_status: 429,
      total_cost_usd: 0.5,
      modelUsage: {large: {inputTokens: 9, contextWindow: 99}},
    },
  ],
  pi: [{type: 'agent_settled'}],
};
