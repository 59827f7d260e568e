-- Says that a worker is alive, or that it is gone.
-- ARGV: key prefix, worker, its timeout in ms (0 when it is gone), facts about it (JSON)
local worker, timeout, facts = ARGV[2], tonumber(ARGV[3]), ARGV[4]
if timeout == 0 then
  redis.call('ZREM', ns .. 'workers', worker)
  redis.call('HDEL', ns .. 'workers:facts', worker)
else
  redis.call('SET', ns .. 'format', FORMAT, 'NX')
  redis.call('ZADD', ns .. 'workers', now + timeout, worker)
  redis.call('HSET', ns .. 'workers:facts', worker, facts)
end
