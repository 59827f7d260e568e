-- Queues a request, unless it is a retry of one already queued or the service is holding back.
-- Keys: queue, tokens, awaited, paused, learning_paused, feedback_limit, stalled
-- ARGV: queue, retry key, the results stream that must have room ("" for none),
--       entry limit, byte limit (both 0 for a request that frees memory),
--       the id fields to await (JSON), then the entry's fields and values
-- Returns {"queued", entry id} or {"refused", cause}.
local queue, retry_key, results, most_entries, most_bytes, awaited = unpack(ARGV, 1, 6)
local stream, tokens = Key.queue(queue), Key.tokens(queue)

local earlier = redis.call('HGET', tokens, retry_key)
if earlier then return {'queued', earlier} end

-- Returns why the request must wait, if it must.
local function holding_back()
  local cause = redis.call('GET', Key.paused) or redis.call('HGET', Key.stalled, results)
    or queue == FEEDBACK and redis.call('GET', Key.learning_paused)
  if cause then return cause end
  local waiting = redis.call('XLEN', stream)
  local limit = queue == FEEDBACK and waiting > 1 and tonumber(redis.call('GET', Key.feedback_limit))
  local bytes = (waiting > 32 or limit) and tonumber(redis.pcall('MEMORY', 'USAGE', stream)) or 0
  if limit and bytes > limit then return 'the feedback that waits takes all of maxmemory that it may' end
  if waiting >= tonumber(most_entries) or waiting > 32 and bytes > tonumber(most_bytes) then
    return 'the backlog of the ' .. queue .. ' queue is at its limit: add workers'
  end
end

local cause = most_entries ~= '0' and holding_back()
if cause then return {'refused', cause} end

if queue == FEEDBACK then -- so that it reaches the texts sent before it, and no later one
  ARGV[#ARGV + 1] = QUEUED_AFTER
  ARGV[#ARGV + 1] = (last_entry(Key.inbox) or '0-0') .. ' ' .. (last_entry(Key.bulk) or '0-0')
end
local entry = redis.call('XADD', stream, '*', unpack(ARGV, 7))
redis.call('HSET', tokens, retry_key, entry)
local marks, place = {}, queue .. ' ' .. entry
for i, field in ipairs(cjson.decode(awaited)) do marks[2 * i - 1], marks[2 * i] = field, place end
call_many('HSET', Key.awaited, marks)
return {'queued', entry}
