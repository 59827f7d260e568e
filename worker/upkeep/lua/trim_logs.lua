-- Shortens every model's change log. A worker further behind loads the model again, so a log that
-- is being written keeps what a worker may be behind by.
-- Keys: models, change_log
local BUSY_SECONDS, BUSY_BYTES = 5, 1048576
for _, id in ipairs(redis.call('HVALS', Key.models)) do
  local log = Key.change_log(id)
  if redis.call('TTL', log) > LOG_SECONDS - BUSY_SECONDS then
    redis.call('XTRIM', log, 'MINID', math.max(string.match(last_added(log), '^%d+') - BUSY_BYTES, 0))
  else
    redis.call('XTRIM', log, 'MAXLEN', 1)
  end
end
