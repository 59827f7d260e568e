-- Routine upkeep of everything but results streams and models.
-- Keys: tokens, token_order, workers, worker_info, queue, awaited, and those of the libraries before it
-- ARGV: a Limits of rounds.py (MessagePack)
-- Returns 1 if there is more to do at once.
local limits = cmsgpack.unpack(ARGV[1])
local TOKEN_MAX_MS, ORDER_MIN_MS, ORDER_MAX_MS = 86400000, 60000, 86400000

local function trim_tokens(queue, youngest_ms)
  local order = Key.token_order(queue)
  local surplus, expired = redis.call('LLEN', order) - limits.tokens, {}
  for i, item in ipairs(redis.call('LRANGE', order, 0, surplus > 0 and 4999 or 499)) do
    local served, key = string.match(item, '^(%d+) (.*)$')
    -- One from the future was served before the clock stepped back, so its age is unknown.
    if math.abs(now - served) < (i <= surplus and youngest_ms or TOKEN_MAX_MS) then break end
    expired[i] = key
  end
  if #expired == 0 then return false end
  call_many('HDEL', Key.tokens(queue), expired)
  redis.call('LTRIM', order, #expired, -1)
  return #expired >= 500
end

local function drop_dead_workers()
  -- After the clock has stepped back, a dead worker's time would not run out for as long.
  for _, worker in ipairs(redis.call('ZRANGE', Key.workers, now + limits.worker_timeout_ms + 60000, '+inf', 'BYSCORE')) do
    redis.call('ZADD', Key.workers, now + limits.worker_timeout_ms, worker)
  end
  local dead = redis.call('ZRANGE', Key.workers, '-inf', '(' .. now, 'BYSCORE')
  call_many('ZREM', Key.workers, dead)
  call_many('HDEL', Key.worker_info, dead)
  for _, stream in ipairs({Key.inbox, Key.bulk}) do
    for _, consumer in ipairs(redis.pcall('XINFO', 'CONSUMERS', stream, GROUP)) do
      if consumer[4] == 0 and not redis.call('ZSCORE', Key.workers, consumer[2]) then
        redis.call('XGROUP', 'DELCONSUMER', stream, GROUP, consumer[2])
      end
    end
  end
end

-- Calls `visit` on a random thousand of a hash's fields. Returns whether it removed many.
local function visit_some(key, visit)
  local before, some = redis.call('HLEN', key), redis.call('HRANDFIELD', key, 1000, 'WITHVALUES')
  for i = 1, #some, 2 do visit(some[i], some[i + 1]) end
  return before - redis.call('HLEN', key) >= 500
end

local function drop_superseded(field)
  if redis.call('HEXISTS', Key.ids, field) == 1 then return write_versions(field, read_versions(field)) end
  for _, version in ipairs(read_versions(field)) do erase_text(parse_place(version.pointer)) end
  redis.call('HDEL', Key.superseded, field)
end

local first_in = {[INBOX] = first_entry(Key.inbox), [BULK] = first_entry(Key.bulk)}
local function drop_order(field, stored)
  local order = parse_order(stored)
  -- An RQ job has no place in a queue's order, and may be running by now.
  if math.abs(now - order.made) < (limits.jobs_wait and ORDER_MAX_MS or ORDER_MIN_MS) then return end
  for queue, first in pairs(first_in) do
    if not is_before(order[queue], first) then return end
  end
  redis.call('HDEL', Key.erase_on_arrival, field)
end

drop_dead_workers()
if not next(first_in) then redis.call('UNLINK', Key.awaited) end -- left by entries that someone deleted

-- Each gets its turn in every call, so that a flood of one kind cannot let another pile up.
local more = visit_some(Key.superseded, drop_superseded)
more = visit_some(Key.erase_on_arrival, drop_order) or more
more = trim_tokens(FEEDBACK, limits.feedback_token_ms) or more
for _, queue in ipairs({INBOX, BULK}) do
  more = trim_tokens(queue, limits.text_token_ms) or more
  work_left = 15000
  trim_to_budget(queue, limits.records[queue])
  trim_to_age(queue, now - limits.retention_ms)
  more = more or work_left <= 0
end
return more and 1 or 0
