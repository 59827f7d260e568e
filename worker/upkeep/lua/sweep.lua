-- Routine upkeep of everything but results streams and models.
-- Keys: tokens, token_order, workers, worker_info, queue, awaited, and those of retention.lua
-- ARGV: retention (ms), the inbox's byte budget, bulk's byte budget
-- Returns 1 if there is more to do at once.
local retention, inbox_budget, bulk_budget = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local TOKEN_MIN_MS, TOKEN_MAX_MS, MOST_TOKENS = 120000, 86400000, 100000

local function trim_tokens(queue)
  local order = Key.token_order(queue)
  local surplus, expired = redis.call('LLEN', order) - MOST_TOKENS, {}
  for i, item in ipairs(redis.call('LRANGE', order, 0, surplus > 0 and 4999 or 499)) do
    local served, key = string.match(item, '^(%d+) (.*)$')
    if now - served < (i <= surplus and TOKEN_MIN_MS or TOKEN_MAX_MS) then break end
    expired[i] = key
  end
  if #expired == 0 then return false end
  call_many('HDEL', Key.tokens(queue), expired)
  redis.call('LTRIM', order, #expired, -1)
  return #expired >= 500
end

local function drop_dead_consumers(queue)
  local consumers = redis.pcall('XINFO', 'CONSUMERS', Key.queue(queue), GROUP)
  for _, consumer in ipairs(consumers) do
    if consumer[4] == 0 and not redis.call('ZSCORE', Key.workers, consumer[2]) then
      redis.call('XGROUP', 'DELCONSUMER', Key.queue(queue), GROUP, consumer[2])
    end
  end
end

local dead = redis.call('ZRANGE', Key.workers, '-inf', '(' .. now, 'BYSCORE')
call_many('ZREM', Key.workers, dead)
call_many('HDEL', Key.worker_info, dead)
drop_dead_consumers(INBOX)
drop_dead_consumers(BULK)
if redis.call('XLEN', Key.inbox) + redis.call('XLEN', Key.bulk) == 0 then
  redis.call('UNLINK', Key.awaited) -- left by entries that someone deleted
end

-- Each gets its turn in every call, so that a flood of one kind cannot let another pile up.
local more = trim_records(INBOX, inbox_budget, now - retention)
more = trim_records(BULK, bulk_budget, now - retention) or more
for _, queue in ipairs({INBOX, BULK, FEEDBACK}) do more = trim_tokens(queue) or more end
return more and 1 or 0
