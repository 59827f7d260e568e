-- Reads a model at one instant: its metadata, what changed since a reader last looked, and a
-- page of its examples.
-- Keys: models, model, change_log, examples, example_order, epoch
-- ARGV: the model's name, then these, each of which may be "":
--       the reader's position in the log, the last position that it will go to, its options' stamp,
--       the sequence number to read examples after, and how many
local name, position, furthest, options_stamp, after, limit = unpack(ARGV)
local PAGE_BYTES = 1048576

local id = redis.call('HGET', Key.models, name)
if not id then return {} end
local state, stamp = unpack(redis.call('HMGET', Key.model(id), 'state', 'options_stamp'))
local options = stamp ~= options_stamp and redis.call('HGET', Key.model(id), 'options')

local function log_after(start, ...)
  return redis.call('XRANGE', Key.change_log(id), '(' .. start .. '-0', '+', ...)
end
local is_too_far = furthest ~= '' and #log_after(furthest, 'COUNT', 1) > 0
local log = position ~= '' and not is_too_far and log_after(position) or {}

local page, bytes = {}, 0
if after ~= '' then
  local examples = Key.examples(id)
  local ids = redis.call('ZRANGE', Key.example_order(id), '(' .. after, '+inf', 'BYSCORE', 'LIMIT', 0, limit)
  for _, example_id in ipairs(ids) do
    local example = redis.call('HGET', examples, example_id)
    if example then
      page[#page + 1] = example_id
      page[#page + 1] = example
      bytes = bytes + #example
      if bytes > PAGE_BYTES then break end
    end
  end
end
return {state, options, log, page, redis.call('GET', Key.epoch) or ''}
