-- Keys: wakeups

local function wake_workers()
  redis.call('XADD', Key.wakeups, 'MAXLEN', 1, '*', 'wake', 1)
end

-- The id from which a blocking read waits for the next wakeup.
local function last_wakeup()
  local entry = redis.call('XREVRANGE', Key.wakeups, '+', '-', 'COUNT', 1)[1]
  return entry and entry[1] or '0'
end
