-- Keys: workers

local function is_dead(worker)
  return (tonumber(redis.call('ZSCORE', Key.workers, worker)) or 0) < now
end

-- For a script that hands out work. Without it, a worker whose heartbeat is late after an
-- outage would lose that work at once.
local function keep_alive(worker, timeout_ms)
  redis.call('ZADD', Key.workers, now + timeout_ms, worker)
end
