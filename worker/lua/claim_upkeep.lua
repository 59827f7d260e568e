-- Gives the next round of upkeep to the first worker that asks, at maxmemory too.
-- ARGV: key prefix, the time until the round after it (ms)
return redis.call('SET', ns .. 'upkeep', 1, 'NX', 'PX', ARGV[2])
