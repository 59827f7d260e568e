-- Says that a worker is alive, or that it is gone.
-- Keys: workers, worker_info, format
-- ARGV: worker, its timeout in ms (0 when it is gone), its WorkerInfo (JSON)
local worker, timeout, info = ARGV[1], tonumber(ARGV[2]), ARGV[3]
if timeout == 0 then
  redis.call('ZREM', Key.workers, worker)
  redis.call('HDEL', Key.worker_info, worker)
else
  redis.call('SET', Key.format, FORMAT, 'NX')
  redis.call('ZADD', Key.workers, now + timeout, worker)
  redis.call('HSET', Key.worker_info, worker, info)
end
