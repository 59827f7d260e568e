-- Queues a request, unless it is a retry of one already queued or the service is holding back.
-- Keys: queue, tokens, awaited, paused, stalled
-- ARGV: queue, retry key, the results stream that must have room ("" for none),
--       entry limit, byte limit (both 0 for a request that frees memory),
--       the id fields to await (JSON), then the entry's fields and values
-- Returns {"queued", entry id} or {"refused", cause}.
local queue, retry_key, results, most_entries, most_bytes, awaited = unpack(ARGV, 1, 6)
local stream, tokens = Key.queue(queue), Key.tokens(queue)

local earlier = redis.call('HGET', tokens, retry_key)
if earlier then return {'queued', earlier} end

if most_entries ~= '0' then
  local cause = redis.call('GET', Key.paused) or redis.call('HGET', Key.stalled, results)
  if cause then return {'refused', cause} end
  local waiting = redis.call('XLEN', stream)
  if waiting >= tonumber(most_entries)
    or waiting > 32 and (tonumber(redis.pcall('MEMORY', 'USAGE', stream)) or 0) > tonumber(most_bytes)
  then
    return {'refused', 'the backlog of the ' .. queue .. ' queue is at its limit: add workers'}
  end
end

local entry = redis.call('XADD', stream, '*', unpack(ARGV, 7))
redis.call('HSET', tokens, retry_key, entry)
local marks, place = {}, queue .. ' ' .. entry
for i, field in ipairs(cjson.decode(awaited)) do marks[2 * i - 1], marks[2 * i] = field, place end
call_many('HSET', Key.awaited, marks)
return {'queued', entry}
