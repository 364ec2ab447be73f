-- Plays the user of the Neovim example, and prints what they were asked and what they saw.
local here = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':h')
dofile(here .. '/../../examples/neovim/roundhouse.lua').setup({profile = 'shell'})

vim.ui.select = function(_, options, choose)
  io.write('asked: ', options.prompt, '\n')
  choose('allow_once')
end

local function shown()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), '\n')
end

vim.cmd('Roundhouse touch made; echo hello')
vim.wait(60000, function() return shown():find(']', 1, true) ~= nil end)
io.write(shown())
vim.cmd('qall!')
