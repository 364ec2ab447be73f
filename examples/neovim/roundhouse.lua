-- Put this file in `lua/` and call require('roundhouse').setup({profile = 'claude'}).
-- `:Roundhouse PROMPT` then streams the answer into a buffer, and asks before each tool call.
local M = {}
local rpc, session, buffer

local function append(text)
  local last = vim.api.nvim_buf_get_lines(buffer, -2, -1, false)[1]
  vim.api.nvim_buf_set_lines(buffer, -2, -1, false, vim.split(last .. text, '\n', {plain = true}))
end

local function call(method, params, on_result)
  rpc.request(method, params, function(err, result)
    if err then
      vim.notify('Roundhouse: ' .. err.message, vim.log.levels.ERROR)
    elseif on_result then
      on_result(result)
    end
  end)
end

local function ask(state)
  local approval = state.pendingApproval
  if not approval then return end
  local prompt = approval.command or approval.title or approval.toolName
  vim.ui.select({'allow_once', 'allow_session', 'deny'}, {prompt = prompt}, function(choice)
    call('agent/resolve_approval', {sessionId = session, approvalId = approval.approvalId, decision = choice or 'deny'})
  end)
end

local function on_notification(method, event)
  if method ~= 'agent/event' then return end
  local payload = event.payload
  if event.type == 'message_delta' and payload.delta.type == 'text_delta' then
    append(payload.delta.text)
  elseif event.type == 'approval_requested' then
    call('agent/state', {sessionId = session}, ask)
  elseif event.type == 'run_finished' then
    append(('\n[%s]\n'):format(payload.error and payload.error.message or payload.status))
    vim.cmd('checktime')
  end
end

local function start()
  local dispatchers = {notification = on_notification}
  if vim.fn.has('nvim-0.10') == 1 then return vim.lsp.rpc.start({'roundhouse', 'serve'}, dispatchers) end
  return vim.lsp.rpc.start('roundhouse', {'serve'}, dispatchers)
end

local function prompt(profile, text)
  if session then return call('agent/prompt', {sessionId = session, text = text}) end
  rpc = rpc or start()
  call('agent/create_session', {profileId = profile, cwd = vim.fn.getcwd()}, function(result)
    session, buffer = result.sessionId, vim.api.nvim_create_buf(true, true)
    vim.cmd('vertical sbuffer ' .. buffer)
    prompt(profile, text)
  end)
end

function M.setup(options)
  vim.api.nvim_create_user_command('Roundhouse', function(command)
    prompt(options.profile, command.args)
  end, {nargs = 1})
end

return M
