-- Routine upkeep of everything but results streams and models. Follows retention.lua.
-- ARGV: key prefix, retention (ms), the inbox's byte budget, bulk's byte budget
-- Returns 1 if there is more to do at once.
local retention, inbox_budget, bulk_budget = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local TOKEN_MIN_MS, TOKEN_MAX_MS, MOST_TOKENS = 120000, 86400000, 100000

local function trim_tokens(queue)
  local order = ns .. 'tokens:' .. queue .. ':order'
  local surplus, expired = redis.call('LLEN', order) - MOST_TOKENS, {}
  for i, item in ipairs(redis.call('LRANGE', order, 0, surplus > 0 and 4999 or 499)) do
    local served, key = string.match(item, '^(%d+) (.*)$')
    if now - served < (i <= surplus and TOKEN_MIN_MS or TOKEN_MAX_MS) then break end
    expired[i] = key
  end
  if #expired == 0 then return false end
  call_many('HDEL', ns .. 'tokens:' .. queue, expired)
  redis.call('LTRIM', order, #expired, -1)
  return #expired >= 500
end

local function drop_dead_consumers(queue)
  local consumers = redis.pcall('XINFO', 'CONSUMERS', ns .. queue, 'workers')
  for _, consumer in ipairs(consumers) do
    if consumer[4] == 0 and not redis.call('ZSCORE', ns .. 'workers', consumer[2]) then
      redis.call('XGROUP', 'DELCONSUMER', ns .. queue, 'workers', consumer[2])
    end
  end
end

local dead = redis.call('ZRANGE', ns .. 'workers', '-inf', '(' .. now, 'BYSCORE')
call_many('ZREM', ns .. 'workers', dead)
call_many('HDEL', ns .. 'workers:facts', dead)
drop_dead_consumers('inbox')
drop_dead_consumers('bulk')
if redis.call('XLEN', ns .. 'inbox') + redis.call('XLEN', ns .. 'bulk') == 0 then
  redis.call('UNLINK', ns .. 'awaited') -- left by entries that someone deleted
end

-- Each gets its turn in every call, so that a flood of one kind cannot let another pile up.
local more = trim_records('inbox', inbox_budget, now - retention)
more = trim_records('bulk', bulk_budget, now - retention) or more
for _, queue in ipairs({'inbox', 'bulk', 'feedback'}) do more = trim_tokens(queue) or more end
return more and 1 or 0
