#!lua flags=no-writes
-- Reads a model at one instant: its head, what changed since a reader last looked, and a page
-- of its examples.
-- ARGV: key prefix, model name, then what the reader has (log position, options stamp), then
--       the sequence number to read examples after, and how many. Any but the first two may be "".
local ns, name, position, options_stamp, after, limit = unpack(ARGV)
local PAGE_BYTES = 1048576

local id = redis.call('HGET', ns .. 'models', name)
if not id then return {} end
local model = ns .. 'model:' .. id
local state, stamp = unpack(redis.call('HMGET', model, 'state', 'options_stamp'))
local options = stamp ~= options_stamp and redis.call('HGET', model, 'options')
local log = position ~= '' and redis.call('XRANGE', model .. ':log', '(' .. position .. '-0', '+')

local page, bytes = {}, 0
if after ~= '' then
  local ids = redis.call('ZRANGE', model .. ':order', '(' .. after, '+inf', 'BYSCORE', 'LIMIT', 0, limit)
  for _, example_id in ipairs(ids) do
    local example = redis.call('HGET', model .. ':examples', example_id)
    if example then
      page[#page + 1] = example_id
      page[#page + 1] = example
      bytes = bytes + #example
      if bytes > PAGE_BYTES then break end
    end
  end
end
return {state, options, log or {}, page, redis.call('GET', ns .. 'epoch') or ''}
